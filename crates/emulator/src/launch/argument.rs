//! The arguments of a launch, and their spelling on a command line.

use std::path::Path;

use wavelens_base::{Error, ErrorKind, Result};
use wavelens_object::Input;

use super::{Buffer, Element, Launch, Number, Plain};

/// What is passed for one of a kernel's parameters.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A number that takes the parameter's size.
    Number(Number),
    /// The bytes of a value.
    Bytes(Vec<u8>),
    /// The address of a byte of one of [`Launch::buffers`].
    Pointer {
        /// The buffer's index.
        buffer: usize,
        /// Bytes from its start.
        offset: u64,
    },
    /// A null pointer.
    Null,
    /// So many bytes of LDS, for an OpenCL `local` pointer.
    Local(u32),
    /// The members of a struct. Each lies at a multiple of its size, and a [`Argument::Number`] has 32 bits.
    Struct(Vec<Argument>),
}

impl<T: Plain> From<T> for Argument {
    fn from(value: T) -> Argument {
        Argument::Bytes(value.as_bytes().into())
    }
}

const FORMS: &str = "a number, TYPE:NUMBER, hex:BYTES, TYPE[SHAPE], a file, local:BYTES, null, @N or struct(…)";

impl Launch {
    /// Adds an argument as `wavelens run` spells it, such as `7`, `f16:0.5`, `a.npy` or `f32[64,64]=random`.
    pub fn push_text(&mut self, text: &str) -> Result<()> {
        let position = self.arguments.len();
        let argument = self.parse(text, &position.to_string(), true).map_err(|error| match error.file() {
            Some(_) => error,
            None => Error::new(error.kind(), format_args!("argument {position}, `{text}`: {}", error.message())),
        })?;
        self.arguments.push(argument);
        Ok(())
    }

    /// `name` is what a buffer is called, should it be one.
    fn parse(&mut self, given: &str, name: &str, may_nest: bool) -> Result<Argument> {
        let text = given.trim();
        let (head, rest) = text.split_at(text.find([':', '[', '(']).unwrap_or(0));
        let (head, element) = (head.to_ascii_lowercase(), Element::find(head));
        let buffer = match (head.as_str(), element, rest.split_at_checked(1).unwrap_or_default()) {
            _ if text.eq_ignore_ascii_case("null") => return Ok(Argument::Null),
            ("hex", _, (":", digits)) => return bytes_of_hex(digits).map(Argument::Bytes),
            ("local", _, (":", size)) => return Ok(Argument::Local(Element::U32.bits_of(size.parse()?)? as u32)),
            ("struct", _, ("(", _)) if !may_nest => {
                return Err(Error::usage("list an inner struct's members in the outer one"));
            }
            ("struct", _, ("(", rest)) => {
                let members = members(rest.strip_suffix(')').ok_or_else(|| Error::usage("`)` is missing at its end"))?);
                let members =
                    members.enumerate().map(|(index, member)| self.parse(member, &format!("{name}.{index}"), false));
                return members.collect::<Result<_>>().map(Argument::Struct);
            }
            (_, Some(element), (":", number)) => {
                let bytes = element.bits_of(number.trim().parse()?)?.to_le_bytes();
                return Ok(Argument::Bytes(bytes[..element.bits().div_ceil(8) as usize].into()));
            }
            (_, Some(element), ("[", rest)) => new_buffer(element, rest, self.buffers.len() as u64)?,
            _ if let Some(earlier) = text.strip_prefix('@') => return self.pointer_into(earlier),
            _ if let Ok(number) = text.parse() => return Ok(Argument::Number(number)),
            _ if text.to_ascii_lowercase().ends_with(".npz") => {
                return Err(Error::usage("it is a zip file of arrays; unpack it, and give one .npy file"));
            }
            _ => {
                let input = Input::open(Path::new(given)).map_err(|error| match error.kind() {
                    ErrorKind::Io(std::io::ErrorKind::NotFound) => {
                        Error::new(error.kind(), format_args!("there is no such file; an argument is {FORMS}"))
                    }
                    _ => error,
                })?;
                Buffer::of_file(input.bytes()).map_err(|error| error.in_file(given))?
            }
        };
        Ok(self.add_buffer(name, buffer))
    }

    /// Reads `N` or `N+BYTES`.
    fn pointer_into(&self, text: &str) -> Result<Argument> {
        let (name, offset) = text.split_once('+').unwrap_or((text, "0"));
        let buffer = self.buffers.iter().position(|(known, _)| known == name.trim());
        let buffer = buffer.ok_or_else(|| Error::usage(format_args!("no earlier argument {name} is a buffer")))?;
        Ok(Argument::Pointer { buffer, offset: Element::U64.bits_of(offset.trim().parse()?)? })
    }
}

/// Splits at the commas outside brackets.
fn members(list: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let is_between = move |character| {
        is_inside = character == '[' || is_inside && character != ']';
        character == ',' && !is_inside
    };
    list.split(is_between).map(str::trim).filter(|member| !member.is_empty())
}

fn bytes_of_hex(digits: &str) -> Result<Vec<u8>> {
    let digits: Option<Vec<_>> =
        digits.chars().filter(|it| !matches!(it, ' ' | '_')).map(|it| it.to_digit(16)).collect();
    match digits.as_deref().map(<[_]>::as_chunks) {
        Some((pairs, [])) => Ok(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect()),
        _ => Err(Error::usage("it needs two hexadecimal digits for each byte")),
    }
}

/// Reads what follows the `[` of `f32[64,64]=random`.
fn new_buffer(element: Element, text: &str, seed: u64) -> Result<Buffer> {
    let (shape, content) = text.split_once(']').ok_or_else(|| Error::usage("`]` is missing"))?;
    let length = |word: &str| word.trim().parse().map_err(|_| Error::usage(format_args!("`{word}` is no length")));
    if shape.matches(',').count() >= 64 {
        return Err(Error::usage("an array has up to 64 dimensions"));
    }
    let mut buffer = Buffer::zeros(element, &shape.split(',').map(length).collect::<Result<Vec<u64>>>()?)?;
    match content.trim().strip_prefix('=').map(str::trim) {
        None if content.is_empty() => {}
        None => return Err(Error::usage("only `=random` or `=NUMBER` may follow the shape")),
        Some(word) if word.eq_ignore_ascii_case("random") => buffer.fill_random(seed),
        Some(number) => buffer.fill(number.parse()?)?,
    }
    Ok(buffer)
}
