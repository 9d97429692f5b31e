//! The rows of one target, turned inside out so that an instruction is matched against all of them at once.

use std::sync::{Arc, Mutex, PoisonError};

use wavelens_base::bits::ones;
use wavelens_isa::{Processor, Role, Target, Wave};

use super::row::{CLOCKS, Carry, Clock, Pattern, Row};
use super::{compilers, gcn, matrix, rdna};
use crate::check::class::{CLASSES, Class};
use crate::check::subject::Compiler;
use crate::flow::Operand;

/// A set of rows, by their index.
pub(super) type Rows = u64;

/// Distances are counted up to this, which is past the reach of every row.
pub(super) const FAR: u8 = 31;

/// The reach of the hazards that nearly every VALU instruction opens.
pub(super) const NEAR: usize = 2;

/// The rows in which an instruction is the first, the second, or what clears the hazard.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    pub first: Rows,
    pub second: Rows,
    pub clears: Rows,
}

impl Parts {
    #[inline]
    fn add(&mut self, other: &Parts) {
        *self = Parts {
            first: self.first | other.first,
            second: self.second | other.second,
            clears: self.clears | other.clears,
        };
    }
}

/// The rows that select an operand, for one side of the pair.
pub(super) struct Selection {
    by_role: [Rows; Role::Other as usize + 1],
    by_banks: [Rows; 256],
    by_manner: [Rows; 4],
    /// The rows that ask for no operand on this side.
    pub plain: Rows,
}

impl Selection {
    fn new(rows: &[Row], side: fn(&Row) -> Pattern) -> Selection {
        let selecting =
            |fits: &dyn Fn(super::row::Select) -> bool| set(rows, |row| side(row).operand.is_some_and(fits));
        let by_bank: [Rows; 8] = std::array::from_fn(|bank| selecting(&|select| select.banks >> bank & 1 != 0));
        Selection {
            by_role: std::array::from_fn(|role| {
                selecting(&|select| select.roles.is_empty() || select.roles.iter().any(|&one| one as usize == role))
            }),
            by_banks: std::array::from_fn(|banks| ones(banks as u64).fold(0, |rows, bank| rows | by_bank[bank])),
            by_manner: std::array::from_fn(|manner| selecting(&|select| usize::from(select.manner) & manner != 0)),
            plain: set(rows, |row| side(row).operand.is_none()),
        }
    }

    #[inline]
    pub fn of(&self, operand: &Operand) -> Rows {
        self.by_role[operand.role() as usize]
            & self.by_banks[usize::from(operand.banks)]
            & self.by_manner[usize::from(operand.manner & 3)]
    }
}

pub(super) struct Table {
    pub rows: Vec<Row>,
    /// For each class, the parts that it gives and those that it rules out.
    by_class: [(Parts, Parts); CLASSES],
    relevant: Class,
    pub firsts: Selection,
    pub seconds: Selection,
    /// For each clock and distance, the rows that reach that far.
    pub reaching: [[Rows; FAR as usize + 1]; CLOCKS],
    /// The rows that reach no farther than [`NEAR`] wait states.
    pub near: Rows,
    /// The rows that any distance ends.
    pub timed: Rows,
    pub needs_overlap: Rows,
    pub until_retired: Rows,
    pub until_rewritten: Rows,
}

impl Table {
    pub fn of(target: Target, compiler: Compiler) -> Arc<Table> {
        type Built = ((Processor, Wave, Compiler), Arc<Table>);
        static BUILT: Mutex<Vec<Built>> = Mutex::new(Vec::new());
        let (mut built, key) =
            (BUILT.lock().unwrap_or_else(PoisonError::into_inner), (target.processor, target.wave, compiler));
        if let Some((_, table)) = built.iter().find(|(known, _)| *known == key) {
            return table.clone();
        }
        built.push_mut((key, Arc::new(Table::build(target, compiler)))).1.clone()
    }

    fn build(target: Target, compiler: Compiler) -> Table {
        let declared = [gcn::rows(target.processor), matrix::rows(target.processor), rdna::rows(target)];
        // The next row of a chain is the next in the table.
        let chain = |row| std::iter::successors(Some(row), |row: &Row| row.then.clone().map(|(_, next)| *next));
        let adapt = |row| compilers::rows(compiler, row);
        let rows: Vec<Row> = declared.into_iter().flatten().flat_map(adapt).flat_map(chain).collect();
        assert!(rows.len() <= Rows::BITS as usize, "{target} has too many hazards for one word");
        let parts = |pick: &dyn Fn(Pattern) -> bool| Parts {
            first: set(&rows, |row| pick(row.first)),
            second: set(&rows, |row| pick(row.second)),
            clears: set(&rows, |row| pick(row.cleared_by)),
        };
        let patterns = rows.iter().flat_map(|row| [row.first, row.second, row.cleared_by]);
        Table {
            by_class: std::array::from_fn(|bit| {
                (parts(&|it| it.any_of >> bit & 1 != 0), parts(&|it| it.none_of >> bit & 1 != 0))
            }),
            relevant: patterns.fold(0, |all, pattern| all | pattern.any_of | pattern.none_of),
            firsts: Selection::new(&rows, |row| row.first),
            seconds: Selection::new(&rows, |row| row.second),
            reaching: std::array::from_fn(|clock| {
                std::array::from_fn(|distance| {
                    set(&rows, |row| {
                        row.reach.iter().all(|&(own, reach)| own as usize != clock || distance < reach.into())
                    })
                })
            }),
            near: set(&rows, |row| {
                row.reach.iter().any(|&(clock, reach)| clock == Clock::States && usize::from(reach) <= NEAR)
            }),
            timed: set(&rows, |row| !row.reach.is_empty()),
            needs_overlap: set(&rows, |row| row.needs_overlap),
            until_retired: set(&rows, |row| row.until_retired),
            until_rewritten: set(&rows, |row| row.until_rewritten),
            rows,
        }
    }

    #[inline]
    pub fn parts(&self, class: Class) -> Parts {
        let (given, barred) = self.fold(class);
        Parts {
            first: given.first & !barred.first,
            second: given.second & !barred.second,
            clears: given.clears & !barred.clears,
        }
    }

    /// The rows that can lead to a fault in code that has only these classes.
    pub fn possible(&self, present: Class) -> Rows {
        let mut possible = self.fold(present).0.second;
        for (index, row) in self.rows.iter().enumerate().rev() {
            if row.then.is_some() && possible >> (index + 1) & 1 == 0 {
                possible &= !(1 << index);
            }
        }
        possible
    }

    pub fn carry(&self, row: usize) -> Option<Carry> {
        self.rows[row].then.as_ref().map(|(carry, _)| *carry)
    }

    #[inline]
    fn fold(&self, class: Class) -> (Parts, Parts) {
        let (mut given, mut barred, mut class) = (Parts::default(), Parts::default(), class & self.relevant);
        while class != 0 {
            let (gives, bars) = &self.by_class[class.trailing_zeros() as usize];
            given.add(gives);
            barred.add(bars);
            class &= class - 1;
        }
        (given, barred)
    }
}

fn set(rows: &[Row], contains: impl Fn(&Row) -> bool) -> Rows {
    rows.iter().enumerate().fold(0, |set, (index, row)| set | Rows::from(contains(row)) << index)
}
