use std::fmt;

use rquickjs::{Object, Value};

/// Why a value is not plain data. It displays as what follows the value's name: `.hands["a b"][2] is a Map`.
#[derive(Debug)]
pub(super) struct Unfit(Box<(Vec<String>, String)>);

impl Unfit {
    pub(super) fn new(problem: impl Into<String>) -> Self {
        Self(Box::new((Vec::new(), problem.into())))
    }

    pub(super) fn inside(mut self, step: String) -> Self {
        self.0.0.push(step);
        self
    }

    pub(super) fn of_kind(value: &Value) -> Self {
        let class = |object: &Object| {
            let constructor: Object = object.get_prototype()?.get("constructor").ok()?;
            constructor.get::<_, String>("name").ok()
        };
        let kind = match value.as_object() {
            _ if value.is_function() => "a function".into(),
            _ if value.is_proxy() => "a Proxy".into(),
            Some(object) => format!("an instance of {}", class(object).as_deref().unwrap_or("a class")),
            None if value.is_undefined() => "undefined".into(),
            None => if value.is_symbol() { "a symbol" } else { "a bigint" }.into(),
        };
        Self::new(format!("is {kind}, and only plain objects, arrays, strings, numbers, booleans and null are data"))
    }
}

impl From<rquickjs::Error> for Unfit {
    fn from(_: rquickjs::Error) -> Self {
        Self::new("cannot be read")
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (path, problem) = &*self.0;
        path.iter().rev().take(16).try_for_each(|step| f.write_str(step))?;
        write!(f, "{} {problem}", if path.len() > 16 { "..." } else { "" })
    }
}

/// How a path names this field.
pub(super) fn step(name: &[u8]) -> String {
    let is_word = !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let name = String::from_utf8_lossy(&name[..name.len().min(64)]);
    if is_word { format!(".{name}") } else { format!("[{name:?}]") }
}
