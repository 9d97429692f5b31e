//! The Rust type that a line sees for each type of operand.

/// A type such as `u8` or `f16x2`.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    letters: &'a str,
    bits: u32,
    count: u32,
}

impl<'a> Type<'a> {
    pub const WORD: Type<'static> = Type { letters: "b", bits: 32, count: 1 };

    pub fn parse(name: &'a str) -> Result<Type<'a>, String> {
        let parsed = name.find(|c: char| c.is_ascii_digit()).and_then(|at| {
            let (bits, count) = name[at..].split_once('x').unwrap_or((&name[at..], "1"));
            Some(Type { letters: &name[..at], bits: bits.parse().ok()?, count: count.parse().ok()? })
        });
        parsed.ok_or_else(|| format!("`{name}` is no type that a line can use"))
    }

    pub fn is_float(self) -> bool {
        matches!(self.letters, "f" | "fp" | "bf")
    }

    pub fn is_packed(self) -> bool {
        self.count > 1
    }

    pub fn element(self) -> Type<'a> {
        Type { count: 1, ..self }
    }

    /// The registers that hold it, once a narrow float has been widened.
    pub fn words(self) -> u32 {
        (self.bits * self.count).div_ceil(32)
    }

    pub fn rust(self) -> String {
        let sign = if self.letters.starts_with('i') { 'i' } else { 'u' };
        match self.bits {
            _ if self.is_packed() => format!("[{}; {}]", self.element().rust(), self.count),
            64 if self.is_float() => "f64".into(),
            _ if self.is_float() => "f32".into(),
            _ if self.letters == "iu" => "i32".into(),
            8 | 16 | 64 => format!("{sign}{}", self.bits),
            _ => format!("{sign}32"),
        }
    }

    /// The expression that gives its value from the `u64` that `bits` names. `source` counts from 0.
    pub fn read(self, bits: &str, source: usize) -> String {
        let (width, rust) = (self.bits, self.rust());
        let part = format!("({bits} >> {width} * index)");
        match self.letters {
            _ if self.is_packed() && self.is_float() => {
                let format = if self.letters == "f" { "F".into() } else { self.letters.to_uppercase() };
                format!("from_fn(|index| Format::{format}{width}.widen({part} as u32))")
            }
            _ if self.is_packed() => format!("from_fn(|index| {})", self.element().read(&part, source)),
            _ if self.is_float() => format!("{rust}::read({bits}, context.mode)"),
            "iu" => format!("extend({bits} as u32, {width}, context.signed[{source}])"),
            _ if matches!(width, 8 | 16 | 32 | 64) => format!("{bits} as {rust}"),
            _ => format!("({bits} as {rust}).field(0, {width})"),
        }
    }

    /// The expression that gives the bits of `value` as a `u64`, with zeros above them.
    pub fn write(self, value: &str) -> String {
        if self.is_float() {
            format!("{value}.write(context.mode)")
        } else {
            format!("{value} as {} as u64", self.rust().replace('i', "u"))
        }
    }
}
