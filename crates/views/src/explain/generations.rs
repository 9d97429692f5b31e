//! The same question put to every processor, with equal answers gathered.

use wavelens_isa::{Form, Instruction, Processor, Target, Wave, name_processors};

/// Something that several processors have in common.
#[derive(Clone, Debug)]
pub struct Shared<T> {
    /// What the first of them has.
    pub value: T,
    /// Which they are, oldest first.
    pub processors: Vec<Processor>,
}

impl<T> Shared<T> {
    /// The processors for a person: a whole family by its own name.
    pub fn names(&self) -> String {
        name_processors(|processor| self.processors.contains(&processor)).unwrap_or_default()
    }
}

/// The instructions that a processor makes of words or text; `None` if it refuses the text.
pub type Reading = Option<Vec<Instruction>>;

/// The processors that exist as hardware.
pub(super) fn processors() -> impl Iterator<Item = Processor> {
    Processor::all().filter(|processor| !processor.is_generic())
}

/// With the wave size that was asked for, where the processor has it.
pub(super) fn target(processor: Processor, wave: Option<Wave>) -> Target {
    let usual = Target::new(processor);
    wave.and_then(|wave| usual.with_wave(wave).ok()).unwrap_or(usual)
}

/// What each processor reads. Those that refuse, or know none of the words, come last.
pub(super) fn readings(wave: Option<Wave>, read: impl Fn(Target) -> Reading) -> Vec<Shared<Reading>> {
    let look = |one: &Instruction| (one.to_string(), one.status(), one.words().to_vec());
    let mut all = gather(
        |processor| read(target(processor, wave)),
        |reading| reading.as_ref().map(|all| all.iter().map(look).collect::<Vec<_>>()),
    );
    all.sort_by_key(|reading| !reading.value.iter().flatten().any(|one| one.mnemonic().is_some()));
    all
}

/// The form that an operation has on each processor. Those that lack it come last.
pub(super) fn kin(like: &Form) -> Vec<Shared<Option<Form>>> {
    let form = |processor| like.counterpart(Target::new(processor));
    let mut all = gather(form, |form| form.as_ref().map(|form| (form.mnemonic, form.encoding.clone(), form.opcode)));
    all.sort_by_key(|shared| shared.value.is_none());
    all
}

fn gather<T, K: PartialEq>(answer: impl Fn(Processor) -> T, key: impl Fn(&T) -> K) -> Vec<Shared<T>> {
    let mut all: Vec<(K, Shared<T>)> = Vec::new();
    for processor in processors() {
        let value = answer(processor);
        let key = key(&value);
        match all.iter_mut().find(|(known, _)| *known == key) {
            Some((_, shared)) => shared.processors.push(processor),
            None => all.push((key, Shared { value, processors: vec![processor] })),
        }
    }
    all.into_iter().map(|(_, shared)| shared).collect()
}
