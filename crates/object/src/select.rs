//! Chooses functions by name.

use wavelens_base::names::{Demangler, Signature};
use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Error, Result};
use wildmatch::WildMatch;

use crate::{CodeObject, Function};

/// About this much code is one job for a thread.
pub const JOB_BYTES: usize = 64 << 10;

/// A code object, and which of its functions are meant.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The code object.
    pub object: CodeObject,
    /// Indices into [`CodeObject::functions`], rising; `None` for all.
    pub chosen: Option<Vec<usize>>,
}

impl From<CodeObject> for Selection {
    fn from(object: CodeObject) -> Selection {
        Selection { object, chosen: None }
    }
}

impl AsMut<Selection> for Selection {
    fn as_mut(&mut self) -> &mut Selection {
        self
    }
}

impl Selection {
    /// The functions that are meant.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let all = self.object.functions();
        self.indices().map(move |index| &all[index])
    }

    /// Their indices in [`CodeObject::functions`].
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        let count = self.chosen.as_ref().map_or(self.object.functions().len(), Vec::len);
        (0..count).map(|at| self.chosen.as_ref().map_or(at, |chosen| chosen[at]))
    }

    /// Cuts it into selections of about `bytes` of code each; at least one.
    pub fn split(self, bytes: usize) -> Vec<Selection> {
        let all = self.object.functions();
        let mut parts = vec![Vec::new()];
        let mut size = 0;
        for index in self.chosen.unwrap_or_else(|| (0..all.len()).collect()) {
            if size >= bytes {
                parts.push(Vec::new());
                size = 0;
            }
            size += all[index].code.len();
            parts.last_mut().into_iter().for_each(|part| part.push(index));
        }
        parts.into_iter().map(|part| Selection { object: self.object.clone(), chosen: Some(part) }).collect()
    }
}

/// How well a name answers a [`Pattern`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// With its wildcards, the pattern is a part of the name.
    WildPart,
    /// With its wildcards, it is the whole name, or all of it before the template's arguments or the parameters.
    Wild,
    /// The pattern is a part of the name.
    Part,
    /// It is the whole name, in another demangler's spelling.
    Respelled,
    /// It is the whole name.
    Whole,
}

/// Names of functions as a user gives them: mangled, demangled in any tool's spelling, or a part of either. `*` and `…`
/// stand for any text, and `?` for one character.
///
/// ```
/// # use wavelens_object::select::{Fit, Pattern};
/// let fit = |pattern| Pattern::new(pattern).fit(b"_Z4fillILj256EfEvPKT0_", &mut Default::default());
/// assert_eq!(fit("_Z4fillILj256EfEvPKT0_"), Some(Fit::Whole));
/// assert_eq!(fit("void fill<256u, float>(const float *) [clone .kd]"), Some(Fit::Respelled));
/// assert_eq!(fit("fill<256, float>"), Some(Fit::Part));
/// assert_eq!((fit("f?l*"), fit("fill<*, float>"), fit("il*256")), (Some(Fit::Wild), Some(Fit::Wild), Some(Fit::WildPart)));
/// assert_eq!(fit("fill<25, float>"), None);
/// ```
#[derive(Clone, Debug)]
pub struct Pattern(Vec<Name>);

/// How well a function fits each name of a [`Pattern`]. Empty if it fits none.
pub type Fits = Vec<Option<Fit>>;

/// One name of a [`Pattern`].
#[derive(Clone, Debug)]
struct Name {
    text: String,
    /// It without what demanglers disagree on.
    plain: String,
    /// A word that the mangled name of anything that fits must have too. This spares most demangling.
    clue: String,
    /// If it has wildcards: for a whole name, and for a part of one.
    wild: Option<[WildMatch; 2]>,
}

/// Words that a demangler writes and a mangled name does not hold.
const IMPLIED_WORDS: &str = "void bool char char8_t char16_t char32_t wchar_t signed unsigned short int long float double \
    half _Float16 _Float32 _Float64 __fp16 __bf16 bfloat16_t __int128 __float128 _BitInt complex _Complex imaginary const \
    volatile restrict true false nullptr nullptr_t decltype auto sizeof alignof noexcept operator new delete anonymous \
    namespace lambda unnamed type __vector std allocator basic_string char_traits basic_istream basic_ostream \
    basic_iostream clone abi parm this static_cast const_cast reinterpret_cast dynamic_cast throw typeid default arg";

impl Name {
    fn new(text: &str) -> Name {
        let text = text.trim();
        let text =
            ["[clone .kd]", "(.kd)", ".kd"].iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text).trim_end();
        let clue = spelled_words(text).max_by_key(|word| word.len());
        let starred = plain(&text.replace('…', "*"));
        let wild =
            starred.contains(['*', '?']).then(|| [WildMatch::new(&starred), WildMatch::new(&format!("*{starred}*"))]);
        Name { text: text.into(), plain: plain(text), clue: clue.unwrap_or_default().into(), wild }
    }

    fn fit(&self, name: &[u8], demangler: &mut Demangler) -> Option<Fit> {
        let has = |part: &str| memchr::memmem::find(name, part.as_bytes()).is_some();
        if name == self.text.as_bytes() {
            return Some(Fit::Whole);
        }
        if name.is_empty() || !has(&self.clue) {
            return None;
        }
        // One word is never a whole demangled name, and a word that a mangled name must hold is found without demangling.
        if self.text == self.clue {
            return Some(Fit::Part);
        }
        let shown = demangler.show(name);
        if shown == self.text {
            return Some(Fit::Whole);
        }
        // The demangler does not know every form that compilers write, but the words of a name are still there.
        if shown.starts_with("_Z") && self.text.contains(['(', '<', ':']) {
            return spelled_words(&self.text).all(has).then_some(Fit::Part);
        }
        let respelled = plain(shown);
        if respelled == self.plain {
            return Some(Fit::Respelled);
        }
        let is_part =
            has(&self.text) || shown.contains(&self.text) || !self.plain.is_empty() && respelled.contains(&self.plain);
        if is_part {
            return Some(Fit::Part);
        }
        let ([whole, part], signature) = (self.wild.as_ref()?, Signature::of(shown));
        let forms = [
            String::from_utf8_lossy(name).into(),
            respelled,
            plain(signature.call()),
            plain(signature.name),
            plain(signature.template()),
        ];
        let fits = |wild: &WildMatch| forms.iter().any(|form| wild.matches(form));
        if fits(whole) { Some(Fit::Wild) } else { fits(part).then_some(Fit::WildPart) }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Pattern) -> bool {
        self.0.iter().map(|name| &name.text).eq(other.0.iter().map(|name| &name.text))
    }
}

impl Pattern {
    /// A pattern of one name. The `.kd` that profilers leave on a kernel's name does not count.
    pub fn new(text: &str) -> Pattern {
        Pattern(vec![Name::new(text)])
    }

    /// One that chooses what any of these would; `None` if there are none.
    pub fn any_of(texts: impl IntoIterator<Item: AsRef<str>>) -> Option<Pattern> {
        let names = Vec::from_iter(texts.into_iter().map(|text| Name::new(text.as_ref())));
        (!names.is_empty()).then_some(Pattern(names))
    }

    /// How well a symbol's name fits, if at all.
    pub fn fit(&self, name: &[u8], demangler: &mut Demangler) -> Option<Fit> {
        self.0.iter().filter_map(|own| own.fit(name, demangler)).max()
    }

    /// How well a symbol's name fits each of its names.
    #[doc(hidden)]
    pub fn fits(&self, name: &[u8], demangler: &mut Demangler) -> Fits {
        match self.fit(name, demangler) {
            Some(_) => self.0.iter().map(|own| own.fit(name, demangler)).collect(),
            None => Fits::new(),
        }
    }

    /// Given the fits of all functions: a test of whether one is chosen, and an error for each name that none fits.
    #[doc(hidden)]
    pub fn choose(&self, all: Vec<&Fits>) -> (impl Fn(&Fits) -> bool + use<>, Vec<Error>) {
        let mut best = vec![None; self.0.len()];
        all.iter().for_each(|&fits| best.iter_mut().zip(fits).for_each(|(best, &fit)| *best = fit.max(*best)));
        let no_fit = |(name, _): (&Name, _)| {
            Error::usage(format_args!("no function has `{}` in its name; `wavelens ls` lists the kernels", name.text))
        };
        let errors = self.0.iter().zip(&best).filter(|(_, best)| best.is_none()).map(no_fit).collect();
        (move |fits: &Fits| fits.iter().zip(&best).any(|(fit, best)| fit.is_some() && fit == best), errors)
    }

    /// The functions that fit best: where some have the whole name, those that only hold it are left out. Errors
    /// among `objects` are passed on, and one is added for each name that nothing fits.
    pub fn select(
        &self,
        objects: impl Iterator<Item = Result<CodeObject>> + Send,
        threads: Option<std::num::NonZero<usize>>,
    ) -> Vec<Result<Selection>> {
        self.narrow(objects.map(|object| object.map(Selection::from)), threads)
    }

    /// The same for selections, or for anything that holds one.
    pub fn narrow<T: AsMut<Selection> + Send>(
        &self,
        items: impl Iterator<Item = Result<T>> + Send,
        threads: Option<std::num::NonZero<usize>>,
    ) -> Vec<Result<T>> {
        let (mut errors, found) = (Vec::new(), std::sync::Mutex::new(Vec::new()));
        let destination = Destination { out: &mut std::io::sink(), on_error: &mut |error| errors.push(error), threads };
        let numbered = items.enumerate().map(|(number, item)| Ok((number, item?)));
        let outcome = parallel::ordered(numbered, destination, |demangler, (number, mut item), _| {
            let selection = item.as_mut();
            let all = selection.functions().map(|function| self.fits(&function.name, demangler));
            let fits: Vec<_> = all.zip(selection.indices()).filter(|(fits, _)| !fits.is_empty()).collect();
            if let (false, Ok(mut found)) = (fits.is_empty(), found.lock()) {
                found.push((number, item, fits));
            }
            Ok(())
        });
        let mut found = found.into_inner().unwrap_or_default();
        found.sort_by_key(|&(number, ..)| number);
        let (is_best, unfitted) =
            self.choose(found.iter().flat_map(|(_, _, fits)| fits).map(|(fits, _)| fits).collect());
        errors.extend(outcome.err());
        if errors.is_empty() {
            errors = unfitted;
        }
        let selections = found.into_iter().filter_map(|(_, mut item, fits)| {
            let chosen: Vec<_> = fits.into_iter().filter(|(fits, _)| is_best(fits)).map(|(_, index)| index).collect();
            let is_chosen = !chosen.is_empty();
            item.as_mut().chosen = Some(chosen);
            is_chosen.then_some(Ok(item))
        });
        errors.into_iter().map(Err).chain(selections).collect()
    }
}

/// The words of a demangled name that its mangled form has too.
fn spelled_words(name: &str) -> impl Iterator<Item = &str> {
    let is_spelled = |word: &&str| !word.starts_with(|c: char| c.is_ascii_digit()) && !IMPLIED_WORDS.contains(word);
    name.split(|c| !is_in_word(c)).filter(is_spelled)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// A demangled name without what demanglers disagree on: spaces, brackets, the place of `const`, the types of
/// constants, and the names of some built-in types.
fn plain(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    // Where the last `(` was, and what lay between it and its `)`: a cast, if a number follows.
    let (mut opened, mut cast) = (0, None);
    let mut rest = name;
    while let Some(first) = rest.chars().next() {
        let length =
            if is_in_word(first) { rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let token = &rest[..length];
        let after_cast = cast.take();
        // An empty pack of arguments leaves a comma behind.
        if matches!(token, ">" | ")") {
            plain.truncate(plain.trim_end_matches(',').len());
        }
        match token {
            "(" => opened = plain.len(),
            ")" => cast = Some(opened.min(plain.len())),
            // The number of a lambda or an unnamed type.
            "#" => rest = &rest[rest[1..].find(|c| !is_in_word(c)).unwrap_or(0)..],
            " " | "[" | "]" | "{" | "}" | "'" | "const" | "type" => {}
            "true" => plain.push('1'),
            "false" => plain.push('0'),
            "_Float16" | "__fp16" => plain.push_str("half"),
            "__vector" => plain.push_str("vector"),
            _ if first == '-' || first.is_ascii_digit() => {
                plain.truncate(after_cast.unwrap_or(plain.len()));
                plain.push_str(token.trim_end_matches(['u', 'l']));
            }
            _ if name[..name.len() - rest.len()].ends_with('\'') => {
                plain.push_str(token.trim_end_matches(char::is_numeric))
            }
            _ => plain.push_str(token),
        }
        rest = &rest[length..];
    }
    plain
}
