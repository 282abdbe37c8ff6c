//! From one declaration of some options: their fields, defaults, arguments and setters by name.

use serde_json::Value;

use crate::{Error, Result};

/// Each option is its help, what `clap` needs besides, and `name: Type = "default", by parser;`.
macro_rules! declare {
    (
        $(#[doc = $about:tt])+
        $(#[derive($($derive:path),+)])?
        pub struct $options:ident {$(
            $(#[doc = $help:tt])+
            #[arg($($arg:tt)*)]
            $name:ident: $type:ty $(= $default:literal)?, by $parse:expr;
        )+}
    ) => {
        // `clap` would take a plain doc comment for the description of the whole command.
        #[doc = concat!($($about, "\n"),+)]
        #[derive(Clone, Debug $($(, $derive)+)?)]
        #[cfg_attr(feature = "clap", derive(clap::Args))]
        #[allow(rustdoc::broken_intra_doc_links, reason = "the help has brackets")]
        pub struct $options {$(
            $(#[doc = $help])+
            #[cfg_attr(
                feature = "clap",
                arg(long, $(default_value = $default,)? value_parser = $parse, $($arg)*)
            )]
            pub $name: $type,
        )+}

        impl Default for $options {
            fn default() -> Self {
                Self {$(
                    $name: None$(.or(Some($parse($default).expect("the default is valid"))))?
                        .unwrap_or_default(),
                )+}
            }
        }

        impl $options {
            /// The names of these options.
            pub const NAMES: &[&str] = &[$(stringify!($name)),+];

            /// Sets an option from text as the command takes it, such as `1e5` or `90m`.
            pub fn set(&mut self, name: &str, text: &str) -> $crate::Result {
                self.set_value(name, &text.into())
            }

            /// Sets an option from a JSON value. `null` restores its default.
            pub fn set_value(&mut self, name: &str, value: &serde_json::Value) -> $crate::Result {
                use $crate::options::declare::{fill, find};
                match find(name, Self::NAMES.iter().copied())? {
                    $(name @ stringify!($name) => {
                        self.$name = fill(Self::default().$name, name, value, $parse)?;
                    })+
                    _ => unreachable!("it is among the names"),
                }
                Ok(())
            }
        }
    };
}

pub(crate) use declare;

/// A field that takes values of type `T`.
pub trait Slot<T> {
    /// Whether it takes several.
    const IS_LIST: bool = false;

    fn put(&mut self, value: T);
}

impl<T> Slot<T> for T {
    fn put(&mut self, value: T) {
        *self = value;
    }
}

impl<T> Slot<T> for Option<T> {
    fn put(&mut self, value: T) {
        *self = Some(value);
    }
}

impl<T> Slot<T> for Vec<T> {
    const IS_LIST: bool = true;

    fn put(&mut self, value: T) {
        self.push(value);
    }
}

/// The option that `name` stands for, in any letter case and with `-` or `_`.
pub fn find(name: &str, names: impl Iterator<Item = &'static str> + Clone) -> Result<&'static str> {
    let wanted = name.trim().to_ascii_lowercase().replace('-', "_");
    names.clone().find(|known| *known == wanted).ok_or_else(|| {
        let help = match mcmc_data::hints::near_names(&wanted, names.clone()).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the options are {}", names.collect::<Vec<_>>().join(", ")),
        };
        Error::bad_input(format!("there is no option `{name}` here")).with_help(help)
    })
}

pub fn fill<T, S: Slot<T>>(
    mut slot: S,
    name: &'static str,
    value: &Value,
    parse: impl Fn(&str) -> std::result::Result<T, String>,
) -> Result<S> {
    let items = match value {
        Value::Null => &[],
        Value::Array(items) if S::IS_LIST && !items.is_empty() => &items[..],
        one => std::slice::from_ref(one),
    };
    for item in items {
        let parsed = match item {
            Value::String(text) => parse(text),
            Value::Number(_) | Value::Bool(_) => parse(&item.to_string()),
            _ => Err("expected a number, a text or a truth value".into()),
        };
        slot.put(parsed.map_err(|expected| {
            Error::bad_input(format!("`{name}` cannot be {item}: {expected}")).naming([name])
        })?);
    }
    Ok(slot)
}
