//! Which kernels to list, and in which order.

use std::cmp::Ordering;
use std::str::FromStr;

use wavelens_analysis::{Occupancy, Resource};
use wavelens_base::{Error, Result};
use wavelens_object::Function;
use wavelens_object::code_object::Resources;

use super::columns::{COLUMNS, Column};

/// A figure to sort kernels by, named by its JSON key. The worst come first: the largest, or the lowest occupancy.
#[derive(Clone, Copy, Debug)]
pub struct Order(&'static Column);

impl Order {
    /// A kernel's place; those of which the figure is not known come last.
    pub(super) fn rank(self, function: &Function, resources: &Resources, reverse: bool) -> u64 {
        let is_rising = (self.0.key == "occupancy") != reverse;
        (self.0.value)(function, resources).map_or(u64::MAX, |value| if is_rising { value } else { !value }.into())
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(key: &str) -> Result<Order> {
        column(key).map(Order)
    }
}

/// A condition on a kernel: `occupancy<4`, `lds>=32k`, `spills` for `spills>0`, or `limit=lds`.
///
/// A kernel of which the figure is not known meets none.
#[derive(Clone, Copy, Debug)]
pub struct Filter(Test);

#[derive(Clone, Copy, Debug)]
enum Test {
    /// The figure compares with the number in one of these ways.
    Figure(&'static Column, &'static [Ordering], u64),
    Limit(Resource),
}

const COMPARISONS: [(&str, &[Ordering]); 7] = [
    ("<", &[Ordering::Less]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    ("=", &[Ordering::Equal]),
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    (">=", &[Ordering::Equal, Ordering::Greater]),
    (">", &[Ordering::Greater]),
];

impl Filter {
    /// Whether a kernel meets it.
    pub fn admits(&self, function: &Function, resources: &Resources) -> bool {
        match self.0 {
            Test::Figure(column, ways, number) => {
                (column.value)(function, resources).is_some_and(|value| ways.contains(&u64::from(value).cmp(&number)))
            }
            Test::Limit(resource) => Occupancy::as_stated(function, resources)
                .is_some_and(|occupancy| occupancy.limits().any(|limit| limit == resource)),
        }
    }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Filter> {
        let (text, is_sign) = (text.to_ascii_lowercase(), |character| "<=>!".contains(character));
        let (key, rest) = text.find(is_sign).map_or((text.as_str(), ">0"), |at| text.split_at(at));
        let (sign, value) = rest.split_at(rest.find(|character| !is_sign(character)).unwrap_or(rest.len()));
        let value = value.trim();
        if key.trim() == "limit" {
            let resource = Resource::ALL.into_iter().find(|resource| resource.name() == value);
            return resource.filter(|_| matches!(sign, "=" | "==")).map(|found| Filter(Test::Limit(found))).ok_or_else(
                || {
                    Error::usage(format_args!(
                        "write `limit=` and one of {}",
                        Resource::ALL.map(Resource::name).join(", ")
                    ))
                },
            );
        }
        let column = column(key)?;
        let Some(&(_, ways)) = COMPARISONS.iter().find(|(known, _)| *known == sign) else {
            return Err(Error::usage(format_args!("`{sign}` is none of <, <=, =, !=, >= and >")));
        };
        let (digits, unit) = value.strip_suffix('k').map_or((value, 1), |digits| (digits, 1024));
        let number: u32 = digits.parse().map_err(|_| Error::usage(format_args!("`{value}` is no whole number")))?;
        Ok(Filter(Test::Figure(column, ways, u64::from(number) * unit)))
    }
}

fn column(key: &str) -> Result<&'static Column> {
    let key = key.trim().to_ascii_lowercase().replace('-', "_");
    let is_meant = |column: &&Column| column.key == key || column.heading.trim().eq_ignore_ascii_case(&key);
    COLUMNS.iter().find(is_meant).filter(|_| !key.is_empty()).ok_or_else(|| {
        let keys: Vec<_> = COLUMNS.iter().map(|column| column.key).collect();
        Error::usage(format_args!("kernels have no figure `{key}`; they have {}", keys.join(", ")))
    })
}
