//! The instructions and labels of a flow graph, as a listing spells them.

use wavelens_analysis::check::Routine;
use wavelens_base::names::Demangler;
use wavelens_isa::Text;

use crate::listing::marks::{self, Mark, Marks};

pub(crate) struct Spelling<'a> {
    routine: &'a Routine<'a>,
    marks: Marks<'a>,
}

impl<'a> Spelling<'a> {
    pub fn of(routine: &'a Routine<'a>) -> Spelling<'a> {
        Spelling { routine, marks: Marks::of(routine.object, routine.function) }
    }

    /// The name of the place where an instruction starts.
    pub fn label(&self, instruction: usize) -> String {
        let (address, mut out) = (self.routine.graph.address(instruction), Text::new());
        if !self.marks.append_label(address, &mut out) {
            marks::append_label(address, None, &mut out);
        }
        out.to_string()
    }

    /// Whether a listing has a label there.
    pub fn has_label(&self, instruction: usize) -> bool {
        self.marks_at(instruction).any(|mark| matches!(mark, Mark::Label(_)))
    }

    pub fn text(&self, instruction: usize) -> String {
        let (graph, mut symbol, mut out) = (&self.routine.graph, Text::new(), Text::new());
        let decoded = &graph.instructions()[instruction];
        let relocation = self.marks_at(instruction).find_map(|mark| match mark {
            Mark::Relocation(relocation) => Some(relocation),
            _ => None,
        });
        match (relocation, decoded.branch_target(graph.address(instruction)).and_then(|to| graph.index_at(to))) {
            (Some(relocation), _) => self.marks.append_expression(relocation, &mut symbol),
            (None, Some(target)) => symbol.push(self.label(target)),
            (None, None) => {}
        }
        decoded.print(&mut out, (!symbol.is_empty()).then(|| symbol.as_bytes()));
        out.to_string()
    }

    /// The place that an instruction's address arithmetic or call comes to.
    pub fn reach(&self, instruction: usize, demangler: &mut Demangler) -> Option<String> {
        self.marks_at(instruction).find_map(|mark| match mark {
            Mark::Reach(target) => Some(self.marks.describe(*target, demangler)),
            _ => None,
        })
    }

    /// The symbol whose start an instruction's address arithmetic, call or relocation refers to.
    pub fn symbol(&self, instruction: usize) -> Option<&'a [u8]> {
        let Routine { object, function, .. } = self.routine;
        self.marks_at(instruction).find_map(|mark| match *mark {
            Mark::Reach(target) => object.place(function.section, target).filter(|it| it.offset == 0).map(|it| it.name),
            Mark::Relocation(relocation) => Some(object.name_of(relocation)),
            _ => None,
        })
    }

    fn marks_at(&self, instruction: usize) -> impl Iterator<Item = &Mark<'a>> {
        let (address, all) = (self.routine.graph.address(instruction), &self.marks.all);
        let here = all[all.partition_point(|(at, _)| *at < address)..].iter().take_while(move |(at, _)| *at == address);
        here.map(|(_, mark)| mark)
    }
}
