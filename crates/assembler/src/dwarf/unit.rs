//! What `-g` adds: a row of the line table for each instruction, and a compilation unit that leads tools to them.

use gimli::constants::*;
use rustc_hash::FxHashMap;
use wavelens_object::code_object::unpadded_size;

use super::Draft;
use crate::Outcome;
use crate::object::Section;
use crate::pass::Pass;
use crate::symbols::Point;

const ATTRIBUTES: [(DwAt, DwForm); 6] = [
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_ranges, DW_FORM_sec_offset),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_producer, DW_FORM_string),
    (DW_AT_language, DW_FORM_data2),
];

impl Pass<'_> {
    pub fn describe_source(&mut self) -> Outcome {
        if self.options.pins.is_some() {
            return self.describe_fragments();
        }
        if !self.options.debug_info || self.line_table.has_files() || self.instructions.is_empty() {
            return Ok(());
        }
        let mut numbers = FxHashMap::default();
        for instruction in &self.instructions {
            let statement = instruction.expansion.as_ref().unwrap_or(&instruction.text);
            let Some(location) = self.sources.locate(statement.start) else { continue };
            let file = *numbers.entry(location.file).or_insert_with(|| self.line_table.add_file(location.file));
            let point = Point { section: instruction.section, offset: instruction.offset };
            self.line_table.add_row(point, file, location.line as u32);
        }
        let name = self.sources.locate(0).map_or("", |first| first.file).to_owned();
        self.write_unit(&name, &std::env::current_dir().unwrap_or_default().to_string_lossy())
    }

    /// The source's own unit covers every address. This one covers only the code that the original's DWARF does not.
    fn describe_fragments(&mut self) -> Outcome {
        let is_unit = |section: &Section| matches!(&*section.name, b".debug_abbrev" | b".debug_info");
        self.fixups.retain(|fixup| !is_unit(&self.sections.all[fixup.point.section]));
        self.sections.all.iter_mut().filter(|section| is_unit(section)).for_each(|section| section.data.clear());
        let mut table = std::mem::take(&mut self.line_table);
        table.keep_sections(|section| self.has_lines(section));
        if table.sections().next().is_none() {
            return Ok(());
        }
        self.line_table = table;
        self.write_unit("patched code", "")
    }

    /// How much of a section its lines cover. Other code may take the place of the padding that ends a fragment.
    pub(super) fn described_size(&self, index: usize) -> u64 {
        let section = &self.sections.all[index];
        let target = self.target.filter(|_| self.options.pins.is_some());
        target.map_or(section.size(), |target| unpadded_size(&section.data, target) as u64)
    }

    fn write_unit(&mut self, name: &str, folder: &str) -> Outcome {
        let mut abbreviations = vec![1, DW_TAG_compile_unit.0 as u8, DW_CHILDREN_no.0];
        abbreviations.extend(ATTRIBUTES.iter().flat_map(|(name, form)| [name.0 as u8, form.0 as u8]).chain([0; 3]));
        let mut ranges = Draft::default();
        for section in self.line_table.sections() {
            // A new base address, and a range that counts from it.
            ranges.bytes.extend([0xff; 8]);
            ranges.refer(Point { section, offset: 0 }, 8, false);
            ranges.bytes.extend([0, self.described_size(section)].map(u64::to_le_bytes).as_flattened());
        }
        ranges.bytes.extend([0; 16]);

        let mut unit = Draft::default();
        let length = unit.open_length();
        unit.bytes.extend(4u16.to_le_bytes());
        unit.refer(self.append(".debug_abbrev", Draft { bytes: abbreviations, ..Draft::default() })?, 4, false);
        // The size of an address, and the abbreviation's number.
        unit.bytes.extend([8, 1]);
        unit.refer(self.append(".debug_line", Draft::default())?, 4, false);
        unit.refer(self.append(".debug_ranges", ranges)?, 4, false);
        for text in [name, folder, "wavelens"] {
            unit.bytes.extend(text.bytes().chain([0]));
        }
        unit.bytes.extend(DW_LANG_Mips_Assembler.0.to_le_bytes());
        unit.close_length(length);
        self.append(".debug_info", unit).map(drop)
    }

    /// Appends a draft to a section, and gives where it starts.
    fn append(&mut self, section: &str, draft: Draft) -> Outcome<Point> {
        self.in_section(section, 0, &(0..0), |pass| {
            let start = pass.sections.point();
            pass.write_draft(draft, &(0..0)).map(|()| start)
        })
    }
}
