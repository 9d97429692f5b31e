//! Each instruction as the rules see it.

use std::cell::RefCell;

use wavelens_base::recent::LEAD;
use wavelens_isa::{
    self as isa, Field, Instruction, MatrixShape, Number, Opcode, Processor, Registers, Role, Traits, Type, Unit,
    Variant,
};

use super::class::*;
use super::counters::{Counter, Queue, Waits};
use crate::flow::{Derived, Graph, HardwareRegister, Operand, RegisterSpan, Remembered, bank};

const VCC: RegisterSpan = RegisterSpan::scalar(Registers::VCC_LO, 2);
const SCRATCH_BASE_SGPRS: RegisterSpan = RegisterSpan::scalar(102, 2);
/// SDWA's `dst_sel` for the whole register.
const DWORD: u32 = 6;
const MSG_DEALLOC_VGPRS: u32 = 3;
const SCOPE_SYS: u32 = 3;

/// The ALU counters, each with the class of a wait until it is 0.
pub(super) const ALU_COUNTERS: [(isa::Counter, Class); 5] = [
    (isa::Counter::SaSdst, SA_SDST_0),
    (isa::Counter::VaVdst, VA_VDST_0),
    (isa::Counter::VaSdst, VA_SDST_0),
    (isa::Counter::VaVcc, VA_VCC_0),
    (isa::Counter::VmVsrc, VM_VSRC_0),
];

/// One instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    pub class: Class,
    /// All that tells two first instructions of a rule apart: the passes of an MFMA, the VALU instructions that a WMMA
    /// runs beside, the opcode of a dot product, or a hardware register.
    pub detail: u16,
    /// The wait states that it gives.
    pub states: u8,
    /// The queue in which it completes.
    pub queue: Option<Queue>,
    /// The [sketch](RegisterSpan::sketch) of its operands.
    pub sketch: u64,
}

impl Derived for Step {
    const NONE: Step = Step { class: 0, detail: 0, states: 0, queue: None, sketch: 0 };
}

impl Step {
    #[inline]
    pub fn is(&self, any_of: Class) -> bool {
        self.class & any_of != 0
    }

    /// The register of an `s_getreg` or `s_setreg`.
    pub fn hardware_register(&self) -> HardwareRegister {
        HardwareRegister(self.detail.into())
    }

    pub fn all_of(graph: &Graph) -> Vec<Step> {
        Step::of_each(graph, 0..graph.instructions().len())
    }

    /// Those of some instructions, by their indices.
    pub fn of_each(graph: &Graph, indices: impl ExactSizeIterator<Item = usize> + Clone) -> Vec<Step> {
        thread_local!(static RECENT: RefCell<Remembered<Step>> = RefCell::default());
        let (processor, instructions) = (graph.target().processor, graph.instructions());
        let mut coming = indices.clone();
        coming.nth(LEAD);
        RECENT.with_borrow_mut(|recent| {
            let step = |index: usize| {
                coming.next().into_iter().for_each(|coming| recent.prefetch(&instructions[coming]));
                recent.get(graph, index, || Step::of(processor, &instructions[index], graph.operands(index)))
            };
            indices.map(step).collect()
        })
    }

    #[inline]
    fn of(processor: Processor, instruction: &Instruction, operands: &[Operand]) -> Step {
        let Some(opcode) = instruction.opcode() else {
            return Step { class: UNKNOWN, states: 1, ..Step::default() };
        };
        let sketch = operands.iter().fold(0, |all, operand| all | operand.span.sketch());
        let mut step = Step { class: classes_of(opcode), detail: 0, states: 1, queue: None, sketch };
        let uses = Uses::of(operands);
        if uses.written & bank::VCC != 0 {
            let is_whole = operands.iter().any(|operand| operand.writes() && operand.span.covers(VCC));
            step.class |= if is_whole { WRITES_ALL_VCC } else { WRITES_HALF_VCC };
        }
        if uses.named & (bank::ZERO_FLAG | bank::OTHER) != 0 {
            step.class |= operands.iter().fold(0, |class, operand| class | special_source(operand));
        }
        match instruction.unit() {
            Unit::Valu | Unit::Interp => step.vector_alu(processor, instruction, opcode, uses),
            Unit::Salu if !step.is(CONTROL) => {
                step.class |= SALU;
                step.add(SALU_WRITES_VCC, uses.written & bank::VCC != 0);
                step.scalar(processor, instruction);
            }
            Unit::Salu | Unit::Control | Unit::Unknown => {
                step.class |= CONTROL;
                step.scalar(processor, instruction);
            }
            unit => step.memory(processor, instruction, unit, operands),
        }
        if processor.has_state_register_hazards() && step.is(SALU | VALU) {
            step.add(WRITES_SGPR, uses.written & (bank::SGPR | bank::VCC) != 0);
            step.add(
                WRITES_SCRATCH_BASE,
                operands.iter().any(|it| it.writes() && it.span.overlaps(SCRATCH_BASE_SGPRS)),
            );
        }
        step
    }

    #[inline]
    fn add(&mut self, class: Class, applies: bool) {
        self.class |= if applies { class } else { 0 };
    }

    #[inline]
    fn vector_alu(&mut self, processor: Processor, instruction: &Instruction, opcode: Opcode, uses: Uses) {
        self.class |= VALU;
        let variant = instruction.variant();
        self.add(DPP, variant == Variant::Dpp);
        self.add(DUAL, variant == Variant::Dual);
        self.add(VALU_WRITES_VCC, uses.written & bank::VCC != 0);
        if processor.has_scalar_overwrite_hazards() || processor.has_sgpr_read_hazard() {
            // A carry out to `null` counts too.
            self.add(VALU_WRITES_SCALAR, uses.written & bank::SCALAR != 0 || instruction.field(Field::Sdst).is_some());
        }
        if processor.has_wave64_forwarding_hazards() && instruction.target().wave == isa::Wave::W64 {
            let reads_scalar = uses.read & (bank::SGPR | bank::VCC | bank::M0) != 0;
            self.add(VALU_READS_SCALAR, reads_scalar || instruction.literal().is_some());
        }
        if self.is(MFMA | WMMA) {
            self.matrix(processor, instruction, opcode);
        } else if self.is(DOT) {
            self.detail = opcode.index() as u16;
        }
        if processor.has_forwarding_hazards() && instruction.size() > 4 {
            let result_bits = if self.is(BYTE_RESULT) { 0b1100 } else { 0b1000 };
            let is_placed = match variant {
                Variant::Sdwa => instruction.field(Field::DstSel).is_some_and(|part| part != DWORD),
                _ => instruction.field(Field::OpSel).is_some_and(|selected| selected & result_bits != 0),
            };
            self.add(PLACED, is_placed && !self.is(MFMA));
        }
    }

    fn matrix(&mut self, processor: Processor, instruction: &Instruction, opcode: Opcode) {
        let (Some(shape), Some(a)) = (opcode.matrix_shape(), instruction.operand(Role::Src0)) else { return };
        if self.is(MFMA) {
            self.mfma(processor, instruction, a.ty);
        } else {
            let shadow = if processor.has_slow_wmma() { slow_wmma_shadow } else { wmma_shadow };
            self.detail = u16::from_le_bytes(shadow(instruction, shape, a.ty, self.is(SPARSE)));
            self.add(XDL, (a.ty.number, a.ty.bits) != (Number::Float, 32));
        }
    }

    fn mfma(&mut self, processor: Processor, instruction: &Instruction, input: Type) {
        self.class |= match (input.number, input.bits) {
            (Number::Float, 64) => DGEMM,
            (Number::Float, 32) if processor.has_mfma_fast_xdl() => SGEMM,
            _ => XDL,
        };
        self.detail = wavelens_meaning::mfma_passes(instruction).unwrap_or(0).into();
    }

    #[inline]
    fn scalar(&mut self, processor: Processor, instruction: &Instruction) {
        if !self.is(NOP | SETREG | GETREG | WAIT | WAIT_ALU | MESSAGE | BARRIER_QUERY) {
            return;
        }
        let constant = instruction.field(Field::Simm16).unwrap_or(0);
        if self.is(NOP) {
            self.states = (constant & processor.nop_mask()) as u8 + 1;
        } else if self.is(SETREG | GETREG) {
            self.detail = constant as u16;
        } else if self.is(WAIT) {
            let waits = Waits::of(instruction);
            self.add(LGKM_0, waits.get(Counter::Lds) == Some(0));
            self.add(VS_0, waits.get(Counter::Store) == Some(0));
            if waits == Waits::IDLE {
                self.class |= ALU_COUNTERS.iter().fold(ALL_SDST_0, |all, (_, class)| all | class);
            }
        } else if self.is(WAIT_ALU) {
            for (counter, class) in ALU_COUNTERS {
                self.add(class, counter.get(processor, constant) == 0);
            }
            self.add(ALL_SDST_0, self.is(SA_SDST_0) && self.is(VA_SDST_0));
        } else {
            self.queue = Some(Queue::Scalar);
            let is_plain_message = instruction.opcode() == Some(Opcode::S_SENDMSG);
            self.add(
                DEALLOC,
                processor.has_dealloc_vgprs() && is_plain_message && constant & 0xff == MSG_DEALLOC_VGPRS,
            );
        }
    }

    fn memory(&mut self, processor: Processor, instruction: &Instruction, unit: Unit, operands: &[Operand]) {
        let is_set = |field| instruction.field(field).is_some_and(|bits| bits != 0);
        let is_zero = |field| instruction.field(field) == Some(0);
        self.add(STORE, instruction.is_store() || instruction.is_atomic());
        match unit {
            Unit::Smem => self.class |= SMEM,
            Unit::Lds => {
                self.class |= LDS;
                self.add(GDS, is_set(Field::Gds));
            }
            Unit::LdsDirect => {
                self.class |= LDS_DIRECT;
                self.add(VA_VDST_0, is_zero(Field::WaitVdst));
                self.add(VM_VSRC_0, processor.has_split_counters() && is_zero(Field::WaitVmVsrc));
            }
            Unit::Buffer => {
                self.class |= BUFFER;
                self.add(
                    UNALIGNED_OFFSET,
                    processor.has_nsa_buffer_hazard() && instruction.field(Field::Offset).unwrap_or(0) & 6 != 0,
                );
            }
            Unit::Image => {
                self.class |= IMAGE;
                self.add(POINT_SAMPLE, processor.has_point_sample_hazard() && instruction.is(Traits::POINT_SAMPLE));
                self.add(ADDRESS_LIST, !processor.has_split_counters() && instruction.size() > 8);
                self.add(LONG_IMAGE, instruction.size() >= 16);
            }
            Unit::Flat => self.class |= FLAT,
            Unit::Tensor => self.class |= TENSOR,
            Unit::Export => self.class |= EXPORT,
            _ => self.class |= GLOBAL,
        }
        let has_result = operands.iter().any(Operand::writes);
        if self.is(BUFFER | GLOBAL | FLAT) && !has_result && !self.is(STORE) {
            self.add(TO_LDS, is_set(Field::Lds));
        }
        if self.is(BUFFER | GLOBAL | FLAT) && self.is(STORE) {
            let is_wide = operands
                .iter()
                .any(|it| it.reads() && matches!(it.role(), Role::Data | Role::Dst) && it.span.numbers().len() > 2);
            let is_held = self.is(BUFFER) && operands.iter().any(|it| it.role() == Role::Offset);
            self.add(if is_held { HELD_STORE } else { WIDE_STORE }, is_wide);
        }
        if processor.has_system_store_hazard() && self.is(VMEM) && !instruction.is_atomic() {
            self.add(SYSTEM_STORE, self.is(STORE) && instruction.field(Field::Scope) == Some(SCOPE_SYS));
        }
        self.queue = Queue::of(processor, instruction, self.class, has_result);
    }
}

/// The banks that an instruction uses.
#[derive(Clone, Copy, Default)]
struct Uses {
    read: u8,
    written: u8,
    /// Those that its text names.
    named: u8,
}

impl Uses {
    #[inline]
    fn of(operands: &[Operand]) -> Uses {
        operands.iter().fold(Uses::default(), |uses, operand| Uses {
            read: uses.read | (operand.banks * u8::from(operand.reads())),
            written: uses.written | (operand.banks * u8::from(operand.writes())),
            named: uses.named | (operand.banks * u8::from(!operand.is_implicit())),
        })
    }
}

fn special_source(operand: &Operand) -> Class {
    match operand.span.numbers().start as u16 {
        _ if operand.is_implicit() => 0,
        Registers::VCCZ => READS_VCCZ,
        Registers::LDS_DIRECT => READS_LDS_DIRECT,
        code if code & !1 == Registers::FLAT_SCRATCH_BASE_LO => READS_SCRATCH_BASE,
        _ => 0,
    }
}

/// How many VALU instructions run beside a gfx1250 WMMA: by the lowest figure of any LLVM release, and by the highest.
fn wmma_shadow(instruction: &Instruction, shape: MatrixShape, input: Type, is_sparse: bool) -> [u8; 2] {
    let formats = matrix_formats(instruction);
    match (input.number, input.bits) {
        (Number::EitherSign, 8) if is_sparse => [4, 4],
        _ if is_sparse => [2, 2],
        (Number::Float, 32) => [0, 0],
        (Number::EitherSign, 8) => [8, 8],
        (Number::Float | Number::BrainFloat, 8) if shape.depth == 64 => [1, 4],
        (Number::ChosenFloat, _) if formats.iter().any(|&format| format < 2) => [4, 8],
        (Number::ChosenFloat, _) if formats == [FP4; 2] => [1, 4],
        _ => [4, 4],
    }
}

/// The same on gfx1251, where a WMMA takes 16 passes or 32.
fn slow_wmma_shadow(instruction: &Instruction, shape: MatrixShape, input: Type, is_sparse: bool) -> [u8; 2] {
    let shadow = match (input.number, input.bits) {
        (Number::Float, 32) => 0,
        (Number::EitherSign, 8) => 16,
        (Number::Float | Number::BrainFloat, 8) if shape.depth == 128 && !is_sparse => 16,
        (Number::ChosenFloat, _) if matrix_formats(instruction) != [FP4; 2] => 16,
        _ => 8,
    };
    [shadow; 2]
}

const FP4: u32 = 4;

fn matrix_formats(instruction: &Instruction) -> [u32; 2] {
    [Field::MatrixAFmt, Field::MatrixBFmt].map(|field| instruction.field(field).unwrap_or(0))
}
