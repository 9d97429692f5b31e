//! Matrix products: which lane and which register holds each element.

use wavelens_isa::{Field, Instruction, MatrixShape, Number, Role, Traits, TypedOperand};

use crate::Format;

/// A matrix of D = A × B + C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matrix {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// What is added.
    C,
    /// The result.
    D,
}

/// Where an element starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its lane.
    pub lane: u32,
    /// Its lowest bit, counted through all registers of the operand.
    pub bit: u32,
}

impl Location {
    /// Which register of the operand it starts in.
    pub fn register(self) -> u32 {
        self.bit / 32
    }
}

/// The operand that holds a matrix.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    /// Its registers, or for C a constant.
    pub operand: TypedOperand,
    /// The size of an element.
    pub bits: u32,
    /// `None` for integers.
    pub format: Option<Format>,
}

/// How a generation spreads the matrices over the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrangement {
    /// Each group of lanes has a part of a row of A, or of a column of B.
    Cdna,
    /// Each lane has a whole row of A, and every 16 lanes hold the same.
    Repeated,
    /// Two groups of 16 lanes share a row. A wave of 64 moves the later half of each lane's registers to lanes 32 to 63.
    Halved,
}

/// A matrix instruction, with the modifiers that move its elements.
///
/// ```
/// use wavelens_isa::Target;
/// use wavelens_meaning::{Matrix, Product};
///
/// let text = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]";
/// let product = Product::of(&"gfx942".parse::<Target>()?.assemble(text)?).unwrap();
/// let place = product.locate(Matrix::A, 0, 3, 6);
/// assert_eq!((place.lane, place.register()), (19, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// Its sizes.
    pub shape: MatrixShape,
    /// The operand that says which two of every four columns a sparse A has.
    pub indices: Option<TypedOperand>,
    /// The operands that hold the scales of A and of B.
    pub scales: Option<[TypedOperand; 2]>,
    matrices: [Storage; 4],
    instruction: Instruction,
    arrangement: Arrangement,
}

impl Product {
    /// `None` if the instruction is no matrix product, or names a format that does not exist.
    pub fn of(instruction: &Instruction) -> Option<Product> {
        let shape = instruction.opcode()?.matrix_shape()?;
        let mut others = Vec::new();
        instruction.typed_operands(|it| others.extend((it.role == Role::Other && !it.implicit).then_some(it)));
        let (third, is_sparse) = (instruction.operand(Role::Src2)?, instruction.is(Traits::SPARSE));
        let storage = |role, chosen_by: &[Field]| {
            let operand = instruction.operand(role)?;
            let format = if operand.ty.number == Number::ChosenFloat {
                let choice = chosen_by.iter().find_map(|&field| instruction.field(field))?;
                Some(*[Format::FP8, Format::BF8, Format::FP6, Format::BF6, Format::FP4].get(choice as usize)?)
            } else {
                Format::of(operand.ty, instruction.target().processor)
            };
            Some(Storage { operand, bits: format.map_or(operand.ty.bits.into(), Format::bits), format })
        };
        let a = storage(Role::Src0, &[Field::Cbsz, Field::MatrixAFmt])?;
        let b = storage(Role::Src1, &[Field::Blgp, Field::MatrixBFmt])?;
        let (c, d) = (storage(if is_sparse { Role::Dst } else { Role::Src2 }, &[])?, storage(Role::Dst, &[])?);
        let arrangement = match 32 * u32::from(b.operand.registers()?.count) {
            _ if instruction.is(Traits::MFMA) => Arrangement::Cdna,
            room if room == b.bits * u32::from(shape.depth) => Arrangement::Repeated,
            _ => Arrangement::Halved,
        };
        let (indices, scales) = (is_sparse.then_some(third), others.try_into().ok());
        Some(Product { shape, indices, scales, matrices: [a, b, c, d], instruction: *instruction, arrangement })
    }

    /// The operand that holds a matrix.
    pub fn storage(&self, matrix: Matrix) -> &Storage {
        &self.matrices[matrix as usize]
    }

    /// The rows and the columns that are stored of one block. A sparse A has half of its columns.
    pub fn size(&self, matrix: Matrix) -> (u32, u32) {
        let [rows, columns, depth] = [self.shape.rows, self.shape.columns, self.shape.depth].map(u32::from);
        match matrix {
            Matrix::A if self.indices.is_some() => (rows, depth / 2),
            Matrix::A => (rows, depth),
            Matrix::B => (depth, columns),
            Matrix::C | Matrix::D => (rows, columns),
        }
    }

    /// Where the instruction reads or writes an element. Of an element that is [repeated](Product::repeats), the first lane.
    pub fn locate(&self, matrix: Matrix, block: u32, row: u32, column: u32) -> Location {
        let bits = self.storage(matrix).bits;
        match matrix {
            Matrix::A => {
                let (lane, item) = self.factor(matrix, self.block_of_a(block), row, column);
                Location { lane, bit: item * bits }
            }
            Matrix::B => {
                let (lane, item) = self.factor(matrix, block, column, row);
                Location { lane: self.lane_of_b(lane), bit: item * bits }
            }
            Matrix::C | Matrix::D => self.sum(bits, block, row, column),
        }
    }

    /// Whether each element of A and B must be in every 16th lane.
    pub fn repeats(&self) -> bool {
        self.arrangement == Arrangement::Repeated
    }

    /// Where the two bits are that place a stored element of a sparse A among its four columns.
    pub fn locate_index(&self, row: u32, stored_column: u32) -> Location {
        let (lane, item) = self.factor(Matrix::A, 0, row, stored_column);
        let a = self.storage(Matrix::A);
        let set_bits = 2 * 32 * a.operand.registers().map_or(1, |it| u32::from(it.count)) / a.bits;
        let by_abid = if self.field(Field::Cbsz) & 3 == 0 { self.field(Field::Abid) } else { 0 };
        Location { lane, bit: 2 * item + (by_abid + self.field(Field::IndexKey)) * set_bits % 32 }
    }

    /// How many elements along K share a scale.
    pub fn scale_span(&self) -> u32 {
        if self.scales.is_some_and(|[scale, _]| scale.ty.bits == 64) { 16 } else { 32 }
    }

    /// Where the scale of an element of A or B is, if the scales are in vector registers. `outer` is the row of A or
    /// the column of B.
    pub fn locate_scale(&self, matrix: Matrix, outer: u32, k: u32) -> Location {
        let (source, span) = (matrix as usize & 1, k / self.scale_span());
        if self.arrangement == Arrangement::Cdna {
            let byte = self.field(Field::OpSel) >> source & 1 | (self.field(Field::OpSelHi) >> source & 1) << 1;
            return Location { lane: outer + span * u32::from(self.shape.rows), bit: 8 * byte };
        }
        let fills_the_wave = matrix == Matrix::A && self.shape.rows == 32;
        let half = if fills_the_wave { 0 } else { self.field([Field::MatrixAScale, Field::MatrixBScale][source]) };
        Location { lane: outer + 16 * half, bit: 8 * span }
    }

    /// The lane of an element of A or B, and its place among the elements of that lane.
    fn factor(&self, matrix: Matrix, block: u32, outer: u32, k: u32) -> (u32, u32) {
        let (width, blocks) = (u32::from(self.shape.columns), u32::from(self.shape.blocks));
        let (Storage { operand, bits, .. }, stored_depth) = (self.storage(matrix), self.size(Matrix::A).1);
        let depth = if matrix == Matrix::A { stored_depth } else { self.shape.depth.into() };
        // Groups of lanes take turns, each with a run of elements along K.
        let (groups, run) = match self.arrangement {
            Arrangement::Repeated => (1, depth),
            Arrangement::Cdna => {
                let groups = 64 / (width * blocks);
                (groups, if depth / groups * bits == 256 { depth / groups / 2 } else { depth / groups })
            }
            Arrangement::Halved => {
                let run_of_a = match bits {
                    _ if stored_depth == 128 && *bits < 8 => 32,
                    _ if operand.ty.number == Number::ChosenFloat => 16,
                    _ if stored_depth * bits >= 512 => 8,
                    16 => 4,
                    _ => stored_depth / 2,
                };
                (2, run_of_a * depth / stored_depth)
            }
        };
        let lane = outer % width + width * (block + blocks * (k / run % groups));
        let item = k / run / groups * run + k % run + outer / width * (depth / groups);
        self.spread(lane, item, depth / groups, *bits)
    }

    fn sum(&self, bits: u32, block: u32, row: u32, column: u32) -> Location {
        let (rows, width) = (u32::from(self.shape.rows), u32::from(self.shape.columns));
        let groups = self.lanes() / width;
        match self.arrangement {
            Arrangement::Repeated => {
                let is_high = bits == 16 && self.field(Field::OpSel) & 4 != 0;
                Location { lane: row % groups * width + column, bit: row / groups * 32 + 16 * u32::from(is_high) }
            }
            Arrangement::Halved => {
                let (lane, item) = self.spread(row / 8 % 2 * width + column, row % 8 + row / 16 * 8, 8, bits);
                Location { lane, bit: item * bits }
            }
            Arrangement::Cdna => {
                // Groups of lanes take turns, each with a run of rows. Only the small blocks of f64 go side by side.
                let run = if bits == 64 { 1 } else { 4 };
                let turn =
                    if bits == 64 { row * u32::from(self.shape.blocks) + block } else { (block * rows + row) / run };
                Location { lane: turn % groups * width + column, bit: (turn / groups * run + row % run) * bits }
            }
        }
    }

    /// Turns a place in a wave of 32, whose lanes have so many elements each, into that in the actual wave.
    fn spread(&self, lane: u32, item: u32, items: u32, bits: u32) -> (u32, u32) {
        let is_spread = self.arrangement == Arrangement::Halved && self.lanes() == 64 && items * bits > 32;
        if is_spread { (lane + 32 * (item / (items / 2)), item % (items / 2)) } else { (lane, item) }
    }

    /// `cbsz` makes groups of blocks, in each of which all take the A of block `abid`.
    fn block_of_a(&self, block: u32) -> u32 {
        let group = if self.can_broadcast() { 1 << self.field(Field::Cbsz) } else { 1 };
        (block / group * group + self.field(Field::Abid) % group) % u32::from(self.shape.blocks)
    }

    /// `blgp` repeats or rotates the lanes of B.
    fn lane_of_b(&self, lane: u32) -> u32 {
        match if self.can_broadcast() { self.field(Field::Blgp) } else { 0 } {
            0 => lane,
            half @ (1 | 2) => lane % 32 + 32 * (half - 1),
            3 => (lane + 16) % 64,
            quarter => lane % 16 + 16 * (quarter - 4),
        }
    }

    /// In the other instructions those fields choose formats, signs or indices.
    fn can_broadcast(&self) -> bool {
        let a = self.storage(Matrix::A);
        self.indices.is_none() && a.bits != 64 && a.operand.ty.number != Number::ChosenFloat
    }

    fn lanes(&self) -> u32 {
        self.instruction.target().wave.lanes()
    }

    fn field(&self, field: Field) -> u32 {
        self.instruction.field(field).unwrap_or(0)
    }
}

/// For how many passes of four cycles an MFMA occupies its unit. `None` for other instructions, WMMA too.
pub fn mfma_passes(instruction: &Instruction) -> Option<u8> {
    let MatrixShape { rows, blocks, .. } = instruction.opcode().filter(|it| it.is(Traits::MFMA))?.matrix_shape()?;
    let (processor, input) = (instruction.target().processor, instruction.operand(Role::Src0)?.ty);
    let has_8_bits = || [Field::Cbsz, Field::Blgp].into_iter().any(|field| instruction.field(field).unwrap_or(0) < 2);
    let full = if rows == 4 { 2 } else { rows / 2 };
    Some(match (input.number, input.bits) {
        (Number::Float, 64) if rows == 4 => 4,
        (Number::Float, 64) if processor.has_mfma_late_results() => 16,
        (Number::Float, 32 | 64) => full,
        (Number::ChosenFloat, _) if has_8_bits() => full,
        _ if blocks == 1 && processor.has_mfma_fast_xdl() => full / 2,
        _ => full,
    })
}
