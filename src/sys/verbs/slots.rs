//! The verbs that have no symbol. C reaches them through two tables of pointers: `ops`, inside
//! the context, and `verbs_context`, which lies before it and grows toward lower addresses.

use super::abi::Context;

/// Declares functions by table and slot. Each takes the context first, to find the table.
macro_rules! c_slots {
    ($(
        $table:ident $slot:literal fn $name:ident($($argument:ident: $type:ty),*) -> $outcome:ty;
    )*) => {
        $(#[inline]
        pub unsafe fn $name(owner: *mut $crate::sys::verbs::abi::Context, $($argument: $type),*)
            -> $crate::sys::Result<<$outcome as $crate::sys::call::Outcome>::Value>
        {
            const CALL: &str = concat!("ibv_", stringify!($name));
            // SAFETY: this is the signature of that slot; the caller vouches for the arguments.
            let outcome = unsafe {
                let address = $crate::sys::verbs::slots::$table(owner, $slot);
                let address = address.ok_or_else(|| $crate::sys::Error::unsupported(CALL))?;
                std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $outcome>(address)(
                    $($argument),*
                )
            };
            $crate::sys::call::check(CALL, outcome)
        })*

        #[cfg(test)]
        pub fn slot_declarations() -> Vec<(String, i128)> {
            vec![$((format!("{}_slot({})", stringify!($table), stringify!($name)), $slot)),*]
        }
    };
}

/// A slot of `verbs_context`, counted back from the context, if this library's table has it.
pub unsafe fn before(context: *mut Context, slot: usize) -> Option<usize> {
    // SAFETY: the all-ones marker promises a size just before the context, and the size, which
    // counts the context too, says how far back the allocation reaches.
    unsafe {
        let words = context.cast::<usize>();
        let reaches = (*context).abi_compat == usize::MAX
            && *words.sub(1) >= size_of::<Context>() + slot * size_of::<usize>();
        reaches.then(|| *words.sub(slot)).filter(|&address| address != 0)
    }
}

/// A slot of `ops`, if the provider filled it.
#[inline]
pub unsafe fn ops(context: *mut Context, slot: usize) -> Option<usize> {
    // SAFETY: the context is open, and its table does not change.
    Some(unsafe { (*context).ops[slot] }).filter(|&address| address != 0)
}
