use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::room::json;
use crate::room::names::is_word;

const MAX_STATS: usize = 128;
const MAX_DATA_BYTES: usize = 16 << 10;
const MAX_EDITS: usize = 256;

/// What lasts of a player from match to match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The name that the player has chosen, or the backend has given them.
    pub name: Option<String>,
    /// Numbers such as wins and ratings: 128 at most.
    pub stats: BTreeMap<String, f64>,
    /// Anything else: 16 KiB of JSON at most.
    pub data: Map<String, Value>,
    /// How often it has been erased.
    #[serde(default)]
    pub(crate) generation: u32,
}

/// Changes to a [`Profile`], which happen together. A stat's name and a key of the data are 1 to 64 ASCII letters, digits,
/// `_` or `-`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[must_use = "give it to `Cx::award`"]
pub struct Award(pub(crate) Vec<Edit>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Edit {
    /// A stat that the profile lacks counts as `from`.
    Add {
        stat: String,
        by: f64,
        from: f64,
    },
    Max(String, f64),
    Min(String, f64),
    /// `None` removes the stat.
    Set(String, Option<f64>),
    /// Null removes the key.
    Data(String, Value),
    Name(Option<String>),
}

impl Award {
    /// An award that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds to a stat, which begins at 0. A negative number takes away.
    pub fn add(self, stat: &str, by: impl Into<f64>) -> Self {
        self.with(Edit::Add { stat: stat.into(), by: by.into(), from: 0.0 })
    }

    /// Raises a stat to `value`, unless it is higher already.
    pub fn max(self, stat: &str, value: impl Into<f64>) -> Self {
        self.with(Edit::Max(stat.into(), value.into()))
    }

    /// Lowers a stat to `value`, unless it is lower already.
    pub fn min(self, stat: &str, value: impl Into<f64>) -> Self {
        self.with(Edit::Min(stat.into(), value.into()))
    }

    /// Replaces one key of the data. `None` or `()` removes it.
    pub fn data(self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.with(Edit::Data(key.into(), serde_json::to_value(value).expect("a profile's data must serialise to JSON")))
    }

    pub(crate) fn with(mut self, edit: Edit) -> Self {
        self.0.push(edit);
        self
    }
}

impl Profile {
    /// The value of a stat, or 0 if the player has none.
    pub fn stat(&self, stat: &str) -> f64 {
        self.stats.get(stat).copied().unwrap_or(0.0)
    }

    /// The profile as the award would leave it, if that is within the limits.
    pub(crate) fn with(&self, award: &Award) -> Result<Self, String> {
        if award.0.len() > MAX_EDITS {
            return Err(format!("an award may make {MAX_EDITS} changes"));
        }
        let mut profile = self.clone();
        for edit in &award.0 {
            edit.check()?;
            profile.apply(edit);
        }
        // Awards from several rooms may have taken it past a limit already.
        let (stats, data_bytes) =
            (MAX_STATS.max(self.stats.len()), MAX_DATA_BYTES.max(self.data_json().to_string().len()));
        profile.check_size_within(stats, data_bytes).map(|()| profile)
    }

    /// `times` multiplies the limits.
    pub(crate) fn check_size(&self, times: usize) -> Result<(), String> {
        self.check_size_within(times * MAX_STATS, times * MAX_DATA_BYTES)
    }

    fn data_json(&self) -> Value {
        self.data.clone().into()
    }

    fn check_size_within(&self, stats: usize, data_bytes: usize) -> Result<(), String> {
        if self.stats.len() > stats {
            return Err(format!("a profile may have {MAX_STATS} stats"));
        }
        json::check("a profile's data", &self.data_json(), data_bytes)
    }

    pub(crate) fn apply(&mut self, edit: &Edit) {
        let mut change = |stat: &str, from: f64, change: &dyn Fn(f64) -> f64| {
            let value = self.stats.entry(stat.into()).or_insert(from);
            *value = change(*value).clamp(f64::MIN, f64::MAX);
        };
        match edit {
            Edit::Add { stat, by, from } => change(stat, *from, &|value| value + by),
            Edit::Max(stat, least) => change(stat, *least, &|value| value.max(*least)),
            Edit::Min(stat, most) => change(stat, *most, &|value| value.min(*most)),
            Edit::Set(stat, Some(value)) => change(stat, *value, &|_| *value),
            Edit::Set(stat, None) => _ = self.stats.remove(stat),
            Edit::Data(key, Value::Null) => _ = self.data.remove(key),
            Edit::Data(key, value) => _ = self.data.insert(key.clone(), value.clone()),
            Edit::Name(name) => self.name.clone_from(name),
        }
    }
}

impl Edit {
    fn check(&self) -> Result<(), String> {
        let (name, number) = match self {
            Self::Add { stat, by: number, .. } | Self::Max(stat, number) | Self::Min(stat, number) => (stat, *number),
            Self::Set(stat, number) => (stat, number.unwrap_or(0.0)),
            Self::Data(key, _) => (key, 0.0),
            Self::Name(_) => return Ok(()),
        };
        if !is_word(name) || name == "__proto__" {
            return Err(format!("{name:?} is not 1 to 64 ASCII letters, digits, _ or -"));
        }
        if number.is_finite() { Ok(()) } else { Err(format!("the stat {name} cannot be changed by {number}")) }
    }
}
