//! Which lane and which register holds each element of a matrix product.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use wavelens_analysis::Cycles;
use wavelens_isa::{Instruction, Number, Registers, Target};
use wavelens_meaning::{Location, Matrix, Product, mfma_passes};

use super::page::{FAINT, Page, STRONG};

const MATRICES: [Matrix; 4] = [Matrix::A, Matrix::B, Matrix::C, Matrix::D];

/// Such as `D = A × B + C, where A is 16×4 of f32, B is 4×16 of f32 and D is 16×16 of f32.`
pub(super) fn summary(product: &Product) -> String {
    let shape = product.shape;
    let [a, b, d] = [
        (Matrix::A, shape.rows, shape.depth),
        (Matrix::B, shape.depth, shape.columns),
        (Matrix::D, shape.rows, shape.columns),
    ]
    .map(|(matrix, rows, columns)| format!("{rows}×{columns} of {}", element(product, matrix)));
    let (sum, sparse) = if product.indices.is_some() { ("D", " with two of every four in a row 0") } else { ("C", "") };
    let blocks = if shape.blocks > 1 { format!(" for each of {} blocks", shape.blocks) } else { String::new() };
    format!("D = A × B + {sum}{blocks}, where A is {a}{sparse}, B is {b} and D is {d}.")
}

fn element(product: &Product, matrix: Matrix) -> String {
    let storage = product.storage(matrix);
    match storage.operand.ty.number {
        Number::ChosenFloat => format!("{}-bit floats", storage.bits),
        number => wavelens_isa::Type::new(number, storage.bits as u16).to_string(),
    }
}

/// Each element as its block, its row and its column, with its place.
fn elements(product: &Product, matrix: Matrix) -> impl Iterator<Item = ([u32; 3], Location)> {
    let (rows, columns) = product.size(matrix);
    (0..u32::from(product.shape.blocks) * rows * columns).map(move |number| {
        let [block, row, column] = [number / (rows * columns), number / columns % rows, number % columns];
        ([block, row, column], product.locate(matrix, block, row, column))
    })
}

/// Draws a grid for each matrix. If `has_operands`, its rows have the names of the instruction's registers.
pub(super) fn draw(instruction: &Instruction, has_operands: bool, page: &mut Page) {
    let Some(product) = Product::of(instruction) else { return };
    let is_c_as_d = product.storage(Matrix::C).bits == product.storage(Matrix::D).bits;
    for matrix in MATRICES.into_iter().filter(|&matrix| matrix != Matrix::C || !is_c_as_d) {
        let block = if product.shape.blocks > 1 { "[block]" } else { "" };
        let (axes, along_lanes, along_bits) = match matrix {
            Matrix::A if product.indices.is_some() => ("[row][stored k]", "row", "k"),
            Matrix::A => ("[row][k]", "row", "k"),
            Matrix::B => ("[k][column]", "column", "k"),
            Matrix::C | Matrix::D => ("[row][column]", "column", "row"),
        };
        let mut rules = format!(": each lane has the next {along_lanes}");
        if product.shape.columns < 16 {
            rules += ", and each fourth lane starts the next block";
        }
        if product.storage(matrix).bits < 32 && !(product.repeats() && along_bits == "row") {
            rules += &format!("; the first {along_bits} is in the lowest bits");
        }
        let name = if matrix == Matrix::D && is_c_as_d && product.indices.is_none() {
            "C, D".into()
        } else {
            format!("{matrix:?}")
        };
        page.gap();
        page.line([(STRONG, format!("{name}{block}{axes}")), (FAINT, rules)]);
        let registers = product.storage(matrix).operand.registers().filter(|_| has_operands);
        page.grid(&grid(&product, matrix, registers, instruction.target()));
    }
}

/// A row for each register, and a column for each group of lanes.
fn grid(product: &Product, matrix: Matrix, registers: Option<Registers>, target: Target) -> Vec<Vec<String>> {
    let (width, bits) = (u32::from(product.shape.columns).max(16), product.storage(matrix).bits);
    let mut cells = BTreeMap::<u32, BTreeMap<u32, [BTreeSet<u32>; 3]>>::new();
    for (indices, place) in elements(product, matrix) {
        let cell = cells.entry(place.register()).or_default().entry(place.lane / width).or_default();
        cell.iter_mut().zip(indices).for_each(|(seen, index)| _ = seen.insert(index));
    }
    let groups = 0..target.wave.lanes() / width;
    let lanes = groups.clone().map(|group| format!("lanes {}–{}", group * width, (group + 1) * width - 1));
    let mut rows = vec![[String::new()].into_iter().chain(lanes).collect()];
    for (&first, row) in &cells {
        let (count, is_factor) = (bits.div_ceil(32), matches!(matrix, Matrix::A | Matrix::B));
        let name = match registers {
            Some(all) => Registers { first: all.first + first as u16, count: count as u16, ..all }.name(target),
            None if count > 1 => format!("registers {first}–{}", first + count - 1),
            None => format!("register {first}"),
        };
        let cell = |group| match row.get(if product.repeats() && is_factor { &0 } else { &group }) {
            Some(seen) => seen.iter().skip(usize::from(product.shape.blocks == 1)).map(runs).collect(),
            None => "·".into(),
        };
        rows.push([name].into_iter().chain(groups.clone().map(cell)).collect());
    }
    rows
}

/// Such as `[0–3,8]`.
fn runs(indices: &BTreeSet<u32>) -> String {
    let all = Vec::from_iter(indices.iter().copied());
    let run = |run: &[u32]| if let [first, .., last] = run { format!("{first}–{last}") } else { run[0].to_string() };
    format!("[{}]", Vec::from_iter(all.chunk_by(|a, b| a + 1 == *b).map(run)).join(","))
}

pub(super) fn to_json(instruction: &Instruction) -> Option<Value> {
    let product = Product::of(instruction)?;
    let shape = product.shape;
    let mut facts = json!({
        "rows": shape.rows,
        "columns": shape.columns,
        "depth": shape.depth,
        "blocks": shape.blocks,
        "passes": mfma_passes(instruction),
        "cycles": Cycles::of(instruction).matrix(),
    });
    for (key, matrix) in ["a", "b", "c", "d"].into_iter().zip(MATRICES) {
        let place = |([block, row, column], it): ([u32; 3], Location)| {
            json!([block, row, column, it.lane, it.register(), it.bit % 32])
        };
        facts[key] = json!({"type": element(&product, matrix), "elements": Vec::from_iter(elements(&product, matrix).map(place))});
    }
    Some(facts)
}
