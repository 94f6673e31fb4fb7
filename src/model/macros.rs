//! Declarations of sets of values. A device's keep what they do not know: new ones keep arriving.

/// Makes a type's `Display` and `FromStr` its JSON form too.
macro_rules! json_as_text {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        json_schema_of!($name, String);
    };
}

macro_rules! json_schema_of {
    ($name:ident, $form:ty) => {
        #[cfg(feature = "schemas")]
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                <$form as schemars::JsonSchema>::json_schema(generator)
            }
        }
    };
}

/// An open enumeration. A known code is written as its lower-case name, another as `unknown_9`.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident($repr:ty) { $($code:ident = $value:expr),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub $repr);

        impl $name {
            $(pub const $code: Self = Self($value);)*
            pub const KNOWN: &[(Self, &str)] = &[$((Self::$code, stringify!($code))),*];

            /// The constant's name, in upper case.
            pub fn name(self) -> Option<&'static str> {
                Self::KNOWN.iter().find(|(code, _)| *code == self).map(|(_, name)| *name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(&name.to_ascii_lowercase()),
                    None => f.pad(&format!("unknown_{}", self.0)),
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let text = text.trim();
                let known = Self::KNOWN.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
                known
                    .map(|(code, _)| *code)
                    .or_else(|| text.strip_prefix("unknown_")?.parse().ok().map(Self))
                    .ok_or_else(|| {
                        let names = $crate::model::text::list(Self::KNOWN.iter().map(|k| k.0));
                        format!("'{text}' is not one of {names}")
                    })
            }
        }

        json_as_text!($name);
    };
}

/// An enumeration of our own, which no device can add to. It is written in snake case.
macro_rules! closed_set {
    ($(#[$meta:meta])* $name:ident $variants:tt) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub enum $name $variants

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    };
}

/// A set of bits, written as a list of lower-case names with the unknown bits last, in hex.
macro_rules! flags {
    ($(#[$doc:meta])* $name:ident($repr:ty) { $($flag:ident = $bit:expr),* $(,)? }) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $name: $repr { $(const $flag = 1 << $bit;)* }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let unknown = self.bits() & !Self::all().bits();
                let names = self.iter_names().map(|(name, _)| name.to_ascii_lowercase());
                to.collect_seq(names.chain((unknown != 0).then(|| format!("{unknown:#x}"))))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let flag = |name: &String| {
                    let bits = $crate::model::text::number(name).ok();
                    Self::from_name(&name.to_ascii_uppercase())
                        .or(bits.map(Self::from_bits_retain))
                        .ok_or_else(|| serde::de::Error::custom(format!("unknown flag '{name}'")))
                };
                Vec::<String>::deserialize(from)?.iter().map(flag).collect()
            }
        }

        json_schema_of!($name, Vec<String>);
    };
}
