//! How many instructions of each kind some code has.

use std::fmt;
use std::ops::{AddAssign, Index};

use wavelens_isa::Instruction;

use crate::flow::{Graph, Kind};
use crate::{Costs, Origins};

/// A count of instructions by [`Kind`]. It prints as `12 valu, 2 vmem, 1 wait`.
///
/// ```
/// # use wavelens_isa::Target;
/// # use wavelens_analysis::{Kind, Mix};
/// let target: Target = "gfx1100".parse()?;
/// let lines = ["v_mov_b32 v0, 0", "global_load_b32 v1, v0, s[0:1]", "s_waitcnt vmcnt(0)", "v_add_f32 v1, v1, v1"];
/// let mix: Mix = lines.iter().map(|line| target.assemble(line).unwrap()).collect();
/// assert_eq!((mix[Kind::Valu], mix.to_string().as_str()), (2, "2 valu, 1 vmem, 1 wait"));
/// # Ok::<(), wavelens_isa::TargetError>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mix([u32; Kind::ALL.len()]);

impl Mix {
    /// The mix of each loop of [`Graph::loops`], with the loops inside it. [`Costs`] has more.
    pub fn of_loops(graph: &Graph) -> Vec<Mix> {
        Costs::of(graph, &Origins::default()).loops.iter().map(|each| each.cost.mix).collect()
    }

    pub(crate) fn count(&mut self, kind: Kind) {
        self.0[kind as usize] += 1;
    }

    /// How many instructions there are.
    pub fn total(&self) -> u32 {
        self.0.iter().sum()
    }

    /// The kinds that occur, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (Kind, u32)> + use<> {
        Kind::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }

    /// An object with a key for each kind that occurs.
    pub fn to_json(&self) -> serde_json::Value {
        self.iter().map(|(kind, count)| (kind.name(), count)).collect()
    }
}

impl FromIterator<Instruction> for Mix {
    fn from_iter<I: IntoIterator<Item = Instruction>>(instructions: I) -> Mix {
        let mut mix = Mix::default();
        instructions.into_iter().for_each(|instruction| mix.count(Kind::of(&instruction)));
        mix
    }
}

impl AddAssign for Mix {
    fn add_assign(&mut self, other: Mix) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

impl Index<Kind> for Mix {
    type Output = u32;

    fn index(&self, kind: Kind) -> &u32 {
        &self.0[kind as usize]
    }
}

impl fmt::Display for Mix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(place, (kind, count))| {
            write!(f, "{}{count} {}", if place == 0 { "" } else { ", " }, kind.name())
        })
    }
}
