//! The language in which hazards are declared.

use wavelens_isa::{Processor, Role, Severity};

use crate::check::class::{Class, SALU};
use crate::check::remedy::Remedy;
use crate::check::rules::Rule;
use crate::check::step::Step;
use crate::flow::{Graph, Operand, RegisterSpan};

/// What the distance between two instructions is measured in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clock {
    States,
    Valus,
    Trans,
    SgprWrites,
}

pub(super) const CLOCKS: usize = 4;

/// A choice among the operands of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Select {
    pub banks: u8,
    /// [`Operand::READS`], [`Operand::WRITES`] or both.
    pub manner: u8,
    /// Any role, if empty.
    pub roles: &'static [Role],
}

/// Instructions of any of some classes, and of none of some others, perhaps with a certain operand.
#[derive(Clone, Copy, Default)]
pub(super) struct Pattern {
    pub any_of: Class,
    pub none_of: Class,
    pub operand: Option<Select>,
}

pub(super) fn any(any_of: Class) -> Pattern {
    Pattern { any_of, none_of: 0, operand: None }
}

impl Pattern {
    pub fn but(self, none_of: Class) -> Pattern {
        Pattern { none_of, ..self }
    }

    pub fn reads(self, banks: u8) -> Pattern {
        self.with(banks, Operand::READS)
    }

    pub fn writes(self, banks: u8) -> Pattern {
        self.with(banks, Operand::WRITES)
    }

    /// Reads or writes.
    pub fn uses(self, banks: u8) -> Pattern {
        self.with(banks, Operand::READS | Operand::WRITES)
    }

    /// Narrows the operand to these roles.
    pub fn as_any(self, roles: &'static [Role]) -> Pattern {
        Pattern { operand: self.operand.map(|select| Select { roles, ..select }), ..self }
    }

    pub fn only_writes(self) -> bool {
        self.operand.is_some_and(|select| select.manner == Operand::WRITES)
    }

    fn with(self, banks: u8, manner: u8) -> Pattern {
        Pattern { operand: Some(Select { banks, manner, roles: &[] }), ..self }
    }
}

/// Two instructions that fit a row.
pub(super) struct Pair<'a> {
    pub processor: Processor,
    pub graph: &'a Graph,
    pub steps: &'a [Step],
    /// The indices of the first instruction and of the second.
    pub indices: [usize; 2],
    pub first: &'a Step,
    /// The first instruction's registers.
    pub span: RegisterSpan,
    /// See [`Carry::Partner`].
    pub partner: RegisterSpan,
    pub second: &'a Step,
    /// The operand of the second instruction that the row selects.
    pub operand: Option<&'a Operand>,
}

impl Pair<'_> {
    pub fn role(&self) -> Option<Role> {
        self.operand.map(Operand::role)
    }

    /// The instructions that are sure to run between the two: those of their own blocks.
    pub fn between(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let [first, second] = self.indices;
        let [own, other] = self.indices.map(|index| self.graph.blocks()[self.graph.block_of(index)].instructions());
        let is_straight = own == other && first < second;
        if is_straight { (first + 1..second).chain(0..0) } else { (first + 1..own.end).chain(other.start..second) }
    }

    /// Whether the SALU has since written all of the first's registers that the second uses. That write waits for the
    /// first one, and the second then reads the SALU's value.
    pub fn is_rewritten_by_salu(&self) -> bool {
        self.is_rewritten_by(SALU)
    }

    /// The same for an instruction of any of these classes.
    pub fn is_rewritten_by(&self, any_of: Class) -> bool {
        let overlapping = self.operand.map(|operand| operand.span).filter(|span| span.overlaps(self.span));
        let used = overlapping.map_or(self.span, |span| span.common(self.span));
        let rewrites = |operand: &Operand| operand.writes() && operand.span.covers(used);
        self.between().any(|index| self.steps[index].is(any_of) && self.graph.operands(index).iter().any(rewrites))
    }
}

/// The distances below which a pair is an error, and below which it is at least a warning.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub error: u8,
    pub warning: u8,
}

impl Need {
    pub const NOTHING: Need = Need::of(0);
    /// The row's whole reach.
    pub const ALL: Need = Need::of(u8::MAX);

    pub const fn of(distance: u8) -> Need {
        Need { error: distance, warning: distance }
    }

    pub const fn at_best(distance: u8) -> Need {
        Need { error: 0, warning: distance }
    }

    /// The same distances, with no error.
    pub const fn as_warning(self) -> Need {
        Need::at_best(if self.error > self.warning { self.error } else { self.warning })
    }

    pub fn when(applies: bool) -> Need {
        if applies { Need::ALL } else { Need::NOTHING }
    }
}

/// How a row hands a hazard on to the next of a chain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Carry {
    /// As it is.
    Unchanged,
    /// The second instruction becomes the first.
    Restart,
    /// The same, but the registers stay, and those of the second instruction's operand become their partner.
    Partner,
}

/// How a hazard is repaired.
#[derive(Clone, Copy)]
pub(super) enum Cure {
    /// With as many `s_nop` states or `v_nop` as are missing.
    Distance,
    Fixed(Remedy),
    /// By lowering the second instruction's `wait_vdst` to the number of VALU instructions between, or to this.
    WaitVdst {
        at_most: u8,
    },
}

/// One hazard: a second instruction must not follow a first until enough, or something that clears it, lies between.
/// If both patterns select an operand, the two must overlap.
#[derive(Clone)]
pub(super) struct Row {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// That of a pair that is only nearer than [`Need::warning`].
    pub disputed: Severity,
    pub first: Pattern,
    pub second: Pattern,
    pub needs_overlap: bool,
    /// The distances at which the hazard is over. The first is the one that is reported.
    pub reach: Vec<(Clock, u8)>,
    pub cleared_by: Pattern,
    /// Whether it is over once a wait has retired the first instruction.
    pub until_retired: bool,
    /// Whether it is over once an ALU instruction or a scalar load has rewritten its registers.
    pub until_rewritten: bool,
    pub need: fn(&Pair) -> Need,
    pub cure: Cure,
    pub wording: Option<&'static str>,
    /// With this, the second instruction is no fault, but a link in a chain.
    pub then: Option<(Carry, Box<Row>)>,
}

pub(super) fn row(rule: &'static Rule, first: Pattern, second: Pattern) -> Row {
    Row {
        rule,
        severity: Severity::Error,
        disputed: Severity::Warning,
        first,
        second,
        needs_overlap: first.operand.is_some() && second.operand.is_some(),
        reach: Vec::new(),
        cleared_by: Pattern::default(),
        until_retired: false,
        until_rewritten: false,
        need: |_| Need::ALL,
        cure: Cure::Distance,
        wording: None,
        then: None,
    }
}

/// A row that only another row starts.
pub(super) fn finally(rule: &'static Rule, second: Pattern) -> Row {
    Row { needs_overlap: second.operand.is_some(), ..row(rule, Pattern::default(), second) }
}

impl Row {
    pub fn states(self, count: u32) -> Row {
        self.within(Clock::States, count as u8)
    }

    pub fn valus(self, count: u8) -> Row {
        self.within(Clock::Valus, count)
    }

    pub fn within(mut self, clock: Clock, count: u8) -> Row {
        self.reach.push((clock, count));
        self
    }

    pub fn until(self, any_of: Class) -> Row {
        Row { cleared_by: any(any_of), ..self }
    }

    pub fn until_one_of(self, cleared_by: Pattern) -> Row {
        Row { cleared_by, ..self }
    }

    pub fn until_retired(self) -> Row {
        Row { until_retired: true, ..self }
    }

    pub fn until_rewritten(self) -> Row {
        Row { until_rewritten: true, ..self }
    }

    /// The two operands need not overlap.
    pub fn on_any_registers(self) -> Row {
        Row { needs_overlap: false, ..self }
    }

    /// For a need that depends on the pair. The row's reach is then the highest need.
    pub fn needs(self, need: fn(&Pair) -> Need) -> Row {
        Row { need, ..self }
    }

    /// For a write of an SGPR by the VALU: see [`Pair::is_rewritten_by_salu`].
    pub fn unless_rewritten(self) -> Row {
        self.needs(|pair| Need::when(!pair.is_rewritten_by_salu()))
    }

    pub fn warning(self) -> Row {
        Row { severity: Severity::Warning, ..self }
    }

    pub fn note(self) -> Row {
        Row { severity: Severity::Note, ..self }
    }

    /// The repair is an instruction of these classes: see [`Remedy::events`].
    pub fn insert(self, events: Class) -> Row {
        self.cure(Cure::Fixed(Remedy::events(events)))
    }

    pub fn cure(self, cure: Cure) -> Row {
        Row { cure, ..self }
    }

    pub fn says(self, wording: &'static str) -> Row {
        Row { wording: Some(wording), ..self }
    }

    pub fn then(self, carry: Carry, next: Row) -> Row {
        Row { then: Some((carry, Box::new(next))), ..self }
    }
}
