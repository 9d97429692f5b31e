//! The checker, with the repairs that stand on the layers above it.

use std::ops::{Deref, DerefMut};

use wavelens_base::Result;
use wavelens_edit::repair;
use wavelens_isa::{Diagnostic, Instruction, Target};
use wavelens_object::select::Selection;
use wavelens_object::{Input, Options};

use super::{FixedBinary, Rule, RuleSet, Start};

/// Checks and repairs code. It has the fields and the methods of its [`RuleSet`].
///
/// ```
/// use wavelens::check::{Checker, Rule};
///
/// let mut checker = Checker::with_levels(&[Rule::find("runs-off-end")?], &[])?;
/// checker.unneeded = true;
/// # Ok::<(), wavelens::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Checker(pub RuleSet);

impl Checker {
    /// One that drops the findings of some rules, and makes errors of those of others. No rule may be in both.
    pub fn with_levels(allow: &[&'static Rule], deny: &[&'static Rule]) -> Result<Checker> {
        RuleSet::with_levels(allow, deny).map(Checker)
    }

    /// The same checker, but it makes warnings of the findings of these rules. None may be allowed or denied.
    pub fn with_warnings(self, rules: &[&'static Rule]) -> Result<Checker> {
        self.0.with_warnings(rules).map(Checker)
    }

    /// Checks instructions that follow each other from address 0.
    pub fn check_instructions(
        &self,
        target: Target,
        instructions: impl IntoIterator<Item = Instruction>,
        start: Start,
    ) -> Vec<Diagnostic> {
        self.0.check_instructions(target, instructions, start)
    }

    /// Repairs every error and warning that can be repaired in some functions of a file. `options` are those that the
    /// functions were read with. [`Code::fix`](crate::Code::fix) does the same for any input.
    pub fn fix_binary(
        &self,
        file: &Input,
        selections: impl Iterator<Item = Result<Selection>>,
        options: Options,
    ) -> Result<FixedBinary> {
        repair::fix_binary(self, file, selections, options)
    }
}

impl Deref for Checker {
    type Target = RuleSet;

    fn deref(&self) -> &RuleSet {
        &self.0
    }
}

impl DerefMut for Checker {
    fn deref_mut(&mut self) -> &mut RuleSet {
        &mut self.0
    }
}
