//! An opcode keeps its identity through renames, and its traits agree with its operands.

use wavelens_isa::{Mnemonic, Opcode, Processor, Role, Traits, Wave};

use crate::{assert_none, decode, recorded_forms, target};

fn opcode(processor: &str, name: &str) -> Option<Opcode> {
    Mnemonic::find(name).unwrap().opcode_on(Processor::find(processor).unwrap())
}

#[test]
fn an_opcode_survives_new_names_and_new_encodings() {
    for (expected, spellings) in [
        (Opcode::S_LOAD_B32, &[("gfx600", "s_load_dword"), ("gfx1100", "s_load_b32")][..]),
        (Opcode::V_ADD_CO_U32, &[("gfx700", "v_add_i32"), ("gfx803", "v_add_u32"), ("gfx1030", "v_add_co_u32")]),
        (Opcode::V_ADD_NC_U32, &[("gfx900", "v_add_u32"), ("gfx1030", "v_add_nc_u32")]),
        (Opcode::V_ADD_NC_I32, &[("gfx900", "v_add_i32"), ("gfx1030", "v_add_nc_i32")]),
        (Opcode::V_READLANE_B32, &[("gfx600", "v_readlane_b32"), ("gfx900", "v_readlane_b32")]),
        (Opcode::V_MIN_F64, &[("gfx1100", "v_min_f64"), ("gfx1200", "v_min_num_f64")]),
    ] {
        for &(processor, name) in spellings {
            assert_eq!(opcode(processor, name), Some(expected), "{name} on {processor}");
            assert_eq!(expected.mnemonic_on(Processor::find(processor).unwrap()).unwrap().name(), name);
        }
    }
    assert_ne!(Opcode::V_ADD_CO_U32, Opcode::V_ADD_NC_U32);
    assert_ne!(Opcode::V_ADD_CO_U32, Opcode::V_ADD_NC_I32);
    assert_eq!(opcode("gfx900", "s_load_b32"), None);
}

#[test]
fn no_processor_has_two_names_for_an_opcode() {
    for processor in Processor::all() {
        let mut opcodes: Vec<_> = Mnemonic::all().filter_map(|name| name.opcode_on(processor)).collect();
        opcodes.sort();
        assert_eq!(opcodes.windows(2).find(|pair| pair[0] == pair[1]), None, "{processor}");
    }
}

#[test]
fn the_distance_of_instruction_prefetch_is_no_prefetch() {
    let setting = target("gfx1100").assemble("s_set_inst_prefetch_distance 0x3").unwrap();
    assert!(!setting.is(Traits::PREFETCH) && Opcode::S_PREFETCH_INST.is(Traits::PREFETCH));
}

/// LLVM's text gives the sizes in the name, and the registers of the result.
#[test]
fn a_matrix_shape_agrees_with_its_name_and_its_result() {
    assert_none(recorded_forms().filter_map(|(target, [words, text, ..])| {
        let instruction = decode(target, words);
        let shape = instruction.opcode()?.matrix_shape()?;
        let result = instruction.operand(Role::Dst).unwrap();
        let lanes = if target.wave == Wave::W64 { 64 } else { 32 };
        let room = 32 * lanes * u32::from(result.registers().unwrap().count) / u32::from(result.ty.bits);
        let elements: u32 = [shape.rows, shape.columns, shape.blocks].map(u32::from).iter().product();
        // gfx11 gives each 16-bit element a register of its own.
        let is_padded = target.processor.name().starts_with("gfx11") && result.ty.bits == 16;
        let is_named = text.contains(&format!("_{}x{}x{}", shape.rows, shape.columns, shape.depth));
        (!is_named || room != elements << u32::from(is_padded)).then(|| format!("{text}: {shape:?}"))
    }));
}

/// LLVM says which instructions write exec.
#[test]
fn what_is_said_to_write_exec_does() {
    assert_none(recorded_forms().filter_map(|(target, [words, text, writes, _])| {
        let instruction = decode(target, words);
        let is_judged = writes != "?" && instruction.is(Traits::COMPARE | Traits::SAVES_EXEC);
        let is_said = instruction.is(Traits::CMPX | Traits::SAVES_EXEC);
        (is_judged && is_said != writes.contains("+exec")).then(|| format!("{text} writes {writes}"))
    }));
}
