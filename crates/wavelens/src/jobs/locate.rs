//! The jobs that show a part of a function: the code at an address, or one loop.

use std::str::FromStr;

use wavelens_base::parallel::Destination;
use wavelens_base::{Error, Result};
use wavelens_object::select::Selection;
use wavelens_views::listing::{Listing, OneLoop, Site};

use super::Code;
use super::traces::Profiles;

/// An address as a user gives it. Digits alone may be decimal, as scripts write it, or hexadecimal, as listings do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    value: u64,
    /// What it is in hexadecimal, if `value` is what it is in decimal.
    or_else: Option<u64>,
}

impl Address {
    /// Its value, which for digits alone is the decimal one.
    pub fn value(self) -> u64 {
        self.value
    }
}

impl From<u64> for Address {
    fn from(value: u64) -> Address {
        Address { value, or_else: None }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Address> {
        let text = text.trim().trim_end_matches(':').replace(['_', '`'], "").to_ascii_lowercase();
        let hexadecimal = u64::from_str_radix(text.strip_prefix("0x").unwrap_or(&text), 16).ok();
        match text.parse().ok().filter(|_| !text.starts_with('0')) {
            Some(value) => Ok(Address { value, or_else: hexadecimal.filter(|&other| other != value) }),
            None => {
                hexadecimal.map(Address::from).ok_or_else(|| Error::usage("an address is a number, such as 0x1a2c"))
            }
        }
    }
}

impl Code {
    /// The instructions that hold an address, one for each code object that has code there. `base` is where the object
    /// was loaded, and is taken off the address; a capture knows its own. It fails if there is none, and if an input
    /// cannot be read, since that may be the one that was meant.
    ///
    /// ```
    /// use wavelens::{Code, ReadOptions};
    ///
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
    /// let code = Code::open(["examples/saxpy.hsaco"], ReadOptions::default());
    /// let sites = code.locate(0x7f00_0000_1900, Some(0x7f00_0000_0000))?;
    /// assert_eq!(sites[0].instruction.to_string(), "s_load_b32 s2, s[0:1], 0x18");
    /// assert!(sites[0].frames.last().unwrap().path().ends_with("saxpy.hip"));
    /// # Ok::<(), wavelens::Error>(())
    /// ```
    pub fn locate(&self, address: impl Into<Address>, base: Option<u64>) -> Result<Vec<Site>> {
        let Address { value, or_else } = address.into();
        let (mut found, mut end) = ([Vec::new(), Vec::new()], 0);
        for selection in self.selections() {
            let selection = selection?;
            let loaded = selection.object.origin().pipeline().map_or(&[][..], |pipeline| &pipeline.load_addresses);
            let bases = base.map_or_else(|| [&[0], loaded].concat(), |base| vec![base]);
            for (sites, reading) in found.iter_mut().zip([Some(value), or_else]) {
                for address in bases.iter().filter_map(|&base| reading?.checked_sub(base)) {
                    sites.extend(Site::all_at(&selection, address)?);
                }
            }
            end = selection.functions().map(|function| function.end()).fold(end, u64::max);
        }
        match (found, or_else) {
            ([decimal, other], Some(hexadecimal)) if !decimal.is_empty() && !other.is_empty() => {
                Err(Error::usage(format_args!(
                    "there is code at both {hexadecimal:#x} and {value:#x}, which is {value} in decimal; write one of those"
                )))
            }
            ([first, second], _) if !first.is_empty() || !second.is_empty() => Ok([first, second].concat()),
            _ => Err(Error::usage(nothing_at(Address { value, or_else }, base, end))),
        }
    }

    /// Lists one loop of each function that has a loop of that number. It fails if none has.
    pub fn list_loop(&self, chosen: OneLoop, listing: Listing, destination: Destination) -> Result<()> {
        let profiles = Profiles::for_files(self.items.len());
        let mut listing = Listing { ..listing };
        listing.annotators.splice(0..0, [Box::new(chosen) as _, Box::new(&profiles) as _]);
        let narrowed = |selection: Selection| {
            let indices = selection.indices().filter(|&index| chosen.is_in(&selection.object.functions()[index]));
            let indices = Some(Vec::from_iter(indices)).filter(|indices| !indices.is_empty())?;
            Some(Selection { chosen: Some(indices), ..selection })
        };
        let mut selections =
            self.profiled_selections(&profiles)?.filter_map(|it| it.map(narrowed).transpose()).peekable();
        if selections.peek().is_none() {
            return Err(Error::usage(format_args!(
                "no function has a loop {}; `wavelens ls --loops` lists them",
                chosen.0
            )));
        }
        listing.write(selections, destination)
    }
}

/// `end` is where the last function ends.
fn nothing_at(Address { value, or_else }: Address, base: Option<u64>, end: u64) -> String {
    let named = if or_else.is_some() { value.to_string() } else { format!("{value:#x}") };
    match base {
        Some(base) if value < base => format!("{named} lies below the load address {base:#x}"),
        Some(base) => format!(
            "no function has code at {:#x}, which is {named} less the load address; the code ends at {end:#x}",
            value - base
        ),
        None if value >> 32 != 0 => format!(
            "no function has code at {named}; the code ends at {end:#x}. For an address on the GPU, give the object's load address with `--base`"
        ),
        None => format!("no function has code at {named}; the code ends at {end:#x}"),
    }
}
