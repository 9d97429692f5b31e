//! Tables of facts that follow from an instruction's name.

use std::sync::OnceLock;

use wavelens_isa::Mnemonic;

/// Works out a fact the first time that a mnemonic is met, so that a short program pays for few.
pub(crate) struct ByMnemonic<T> {
    facts: [OnceLock<T>; Mnemonic::COUNT],
    from_name: fn(&'static str) -> T,
}

impl<T> ByMnemonic<T> {
    pub const fn new(from_name: fn(&'static str) -> T) -> ByMnemonic<T> {
        ByMnemonic { facts: [const { OnceLock::new() }; Mnemonic::COUNT], from_name }
    }

    #[inline]
    pub fn get(&self, mnemonic: Mnemonic) -> &T {
        self.facts[mnemonic.index()].get_or_init(|| (self.from_name)(mnemonic.name()))
    }
}
