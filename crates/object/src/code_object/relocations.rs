//! Relocations, and what each kind of them means.

use bytes::Bytes;

use super::{CodeObject, Symbol};

/// Stands for the distance to a symbol that only a linker knows.
const FAR_AWAY: i64 = i32::MAX as i64 & !3;

/// A place that the linker or the loader fills in.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// The place. In a relocatable object, it counts from the start of its section.
    pub address: u64,
    /// The number of its `R_AMDGPU_` type.
    pub kind: u32,
    /// What it refers to.
    pub symbol: Option<Symbol>,
    /// `None` where the place itself holds the addend.
    pub addend: Option<i64>,
}

impl Relocation {
    /// Its type, if it is a known one.
    pub fn known_kind(&self) -> Option<RelocationKind> {
        RelocationKind::ALL.iter().map(|row| row.0).find(|&kind| kind as u32 == self.kind)
    }

    /// The name of its type, such as `R_AMDGPU_REL32_LO`.
    pub fn kind_name(&self) -> &'static str {
        self.known_kind().map_or("Unknown", RelocationKind::name)
    }

    /// What follows the symbol in source text, such as `@rel32@lo`.
    pub fn specifier(&self) -> &'static str {
        self.known_kind().map_or("", RelocationKind::specifier)
    }
}

impl CodeObject {
    /// The code at an address with the distances that a linker would fill in; `None` if it has no relocations.
    pub fn relocated(&self, section: usize, address: u64, code: &[u8]) -> Option<Bytes> {
        let range = (!self.is_linked()).then(|| address..address.saturating_add(code.len() as u64))?;
        let relocations = Some(self.relocations_in(section, range)).filter(|all| !all.is_empty())?;
        let mut code = code.to_vec();
        for relocation in relocations {
            let Some(kind) = relocation.known_kind().filter(|kind| kind.is_relative()) else { continue };
            let near = relocation.symbol.as_ref().filter(|symbol| symbol.section == Some(section) && !kind.uses_got());
            let distance = near.map_or(FAR_AWAY, |symbol| {
                (symbol.address.wrapping_sub(relocation.address) as i64).wrapping_add(self.addend(section, relocation))
            });
            let field = kind.field(distance).unwrap_or(i16::MIN.into()).to_le_bytes();
            if let Some(place) = code[(relocation.address - address) as usize..].get_mut(..kind.size()) {
                place.copy_from_slice(&field[..kind.size()]);
            }
        }
        Some(code.into())
    }

    /// The addend of a relocation in a section: its own, or else the one that its place holds.
    pub fn addend(&self, section: usize, relocation: &Relocation) -> i64 {
        let size = relocation.known_kind().map_or(0, RelocationKind::size);
        relocation.addend.unwrap_or_else(|| match self.sections()[section].data_at(relocation.address, size as u64)[..]
        {
            [a, b] => 4 * (i64::from(i16::from_le_bytes([a, b])) + 1),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.try_into().map_or(0, i64::from_le_bytes),
        })
    }
}

macro_rules! relocation_kinds {
    ($($kind:ident = $number:literal $name:literal $specifier:literal,)+) => {
        /// The relocations of AMDGPU, with their ELF numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum RelocationKind {
            $(#[doc = concat!("`R_AMDGPU_", $name, "`")] $kind = $number,)+
        }

        impl RelocationKind {
            /// Each kind, its name after `R_AMDGPU_`, and what asks for it after a symbol and an `@`.
            pub const ALL: &[(RelocationKind, &str, &str)] = &[$((RelocationKind::$kind, $name, $specifier),)+];

            /// Such as `R_AMDGPU_REL32_LO`.
            pub fn name(self) -> &'static str {
                match self {
                    $(RelocationKind::$kind => concat!("R_AMDGPU_", $name),)+
                }
            }

            /// What asks for it after a symbol, such as `@rel32@lo`; empty if nothing does.
            pub fn specifier(self) -> &'static str {
                match self {
                    $(RelocationKind::$kind => if $specifier.is_empty() { "" } else { concat!("@", $specifier) },)+
                }
            }
        }
    };
}

relocation_kinds! {
    None = 0 "NONE" "",
    Abs32Lo = 1 "ABS32_LO" "abs32@lo",
    Abs32Hi = 2 "ABS32_HI" "abs32@hi",
    Abs64 = 3 "ABS64" "abs64",
    Rel32 = 4 "REL32" "",
    Rel64 = 5 "REL64" "rel64",
    Abs32 = 6 "ABS32" "",
    GotPcRel = 7 "GOTPCREL" "gotpcrel",
    GotPcRel32Lo = 8 "GOTPCREL32_LO" "gotpcrel32@lo",
    GotPcRel32Hi = 9 "GOTPCREL32_HI" "gotpcrel32@hi",
    Rel32Lo = 10 "REL32_LO" "rel32@lo",
    Rel32Hi = 11 "REL32_HI" "rel32@hi",
    Relative64 = 13 "RELATIVE64" "",
    Rel16 = 14 "REL16" "",
}

impl RelocationKind {
    /// Whether it reaches its symbol through the global offset table.
    pub fn uses_got(self) -> bool {
        matches!(self, Self::GotPcRel | Self::GotPcRel32Lo | Self::GotPcRel32Hi)
    }

    /// Whether its value counts from its own place.
    pub fn is_relative(self) -> bool {
        self.uses_got() || matches!(self, Self::Rel16 | Self::Rel32 | Self::Rel64 | Self::Rel32Lo | Self::Rel32Hi)
    }

    /// How many bytes it fills.
    pub fn size(self) -> usize {
        match self {
            Self::None => 0,
            Self::Rel16 => 2,
            Self::Abs64 | Self::Rel64 | Self::Relative64 => 8,
            _ => 4,
        }
    }

    /// The number to store for an address or a distance, or why it does not fit.
    pub fn field(self, value: i64) -> Result<i64, String> {
        match self {
            Self::Abs32Hi | Self::Rel32Hi | Self::GotPcRel32Hi => Ok(value >> 32),
            Self::Rel16 if value % 4 != 0 => Err("the branch's target is not a whole number of words away".into()),
            Self::Rel16 => match value / 4 - 1 {
                words @ -0x8000..0x8000 => Ok(words),
                words => {
                    Err(format!("the branch's target is {words} words away, and a branch reaches -32768 to 32767"))
                }
            },
            _ => Ok(value),
        }
    }
}
