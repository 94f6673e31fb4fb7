//! The C library's own option parser, so that the stock names accept and refuse exactly what
//! the stock tools do: abbreviations, clusters, options after operands.

use std::ffi::{CStr, CString, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::Mutex;

unsafe extern "C" {
    static mut optarg: *mut c_char;
    static mut optind: c_int;
}

/// A long name, its letter, and whether it takes a value. A letter from U+0080 to U+00FF stands
/// for an option that has no short form.
pub type Spec = (&'static CStr, char, bool);

pub struct Parsed {
    /// In order, each with its value. A bad option is `?`, and ends the list.
    pub options: Vec<(char, String)>,
    pub operands: Vec<String>,
}

/// `arguments` begins with the program's name. A bad option is reported on stderr, as in C.
pub fn parse(arguments: &[OsString], specs: &[Spec]) -> Parsed {
    static GLOBALS: Mutex<()> = Mutex::new(());
    let _globals = GLOBALS.lock();

    let owned: Vec<_> =
        arguments.iter().filter_map(|word| CString::new(word.as_bytes()).ok()).collect();
    let mut argv: Vec<_> = owned.iter().map(|argument| argument.as_ptr().cast_mut()).collect();
    argv.push(ptr::null_mut());

    let short = |&(_, letter, value): &Spec| format!("{letter}{}", if value { ":" } else { "" });
    let letters =
        CString::new(specs.iter().filter(|spec| spec.1.is_ascii()).map(short).collect::<String>())
            .unwrap_or_default();
    let long = |name, letter: char, value: bool| libc::option {
        name,
        has_arg: value.into(),
        flag: ptr::null_mut(),
        val: letter as c_int,
    };
    let mut names: Vec<_> =
        specs.iter().map(|&(name, letter, value)| long(name.as_ptr(), letter, value)).collect();
    names.push(long(ptr::null(), '\0', false));

    let mut options = Vec::new();
    // SAFETY: both arrays end as C expects and outlive the calls, which reorder `argv` but leave
    // its strings alone. The lock covers getopt's globals; an `optind` of 0 resets them.
    unsafe {
        let text = |at: *const c_char| CStr::from_ptr(at).to_string_lossy().into_owned();
        let argc = owned.len() as c_int;
        let list = argv.as_mut_ptr();
        optind = 0;
        while options.last().is_none_or(|(letter, _)| *letter != '?') {
            match libc::getopt_long(argc, list, letters.as_ptr(), names.as_ptr(), ptr::null_mut()) {
                -1 => break,
                letter if optarg.is_null() => options.push((letter as u8 as char, String::new())),
                letter => options.push((letter as u8 as char, text(optarg))),
            }
        }
        let operands = argv.get(optind as usize..owned.len()).unwrap_or_default();
        Parsed { options, operands: operands.iter().map(|&operand| text(operand)).collect() }
    }
}

/// `strtol` with base 0: octal after `0`, hex after `0x`, and 0 for junk.
pub fn c_number(text: &str) -> i64 {
    let text = CString::new(text).unwrap_or_default();
    // SAFETY: `text` is a C string.
    unsafe { libc::strtol(text.as_ptr(), ptr::null_mut(), 0) }
}
