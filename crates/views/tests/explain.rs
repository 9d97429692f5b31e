//! Fields are expected where the manuals' chapters on microcode formats put them.

use serde_json::{Value, json};
use wavelens_isa::{Mnemonic, Processor, Status, Target};
use wavelens_object::Options;
use wavelens_views::explain::Explanation;

fn explain(target: &str, question: &str) -> Value {
    let options = Options { target: target.parse().ok(), wave: None };
    Explanation::of(question, options).unwrap()[0].to_json()
}

fn field(explained: &Value, name: &str) -> Value {
    let found = explained["fields"].as_array().unwrap().iter().find(|field| field["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {explained}")).clone()
}

/// The fields and bits that are marked `stray` or `illegal`.
fn marked(explained: &Value, mark: &str) -> Value {
    let fields = explained["fields"].as_array().unwrap().iter().filter(|field| field[mark] != json!([]));
    fields.map(|field| json!([field["name"], field[mark]])).collect()
}

#[test]
fn fields_lie_where_the_manuals_put_them() {
    let cases = [
        ("gfx900", "s_add_u32 s5, s1, 7", "SOP2", "sdst", json!([[22, 16]]), 5, "s5"),
        ("gfx900", "s_movk_i32 s5, 0x12", "SOPK", "simm16", json!([[15, 0]]), 18, "0x12"),
        ("gfx900", "s_mov_b32 s5, -1", "SOP1", "src0", json!([[7, 0]]), 193, "-1"),
        ("gfx900", "s_cmp_eq_u32 s5, m0", "SOPC", "src1", json!([[15, 8]]), 124, "m0"),
        ("gfx900", "s_waitcnt vmcnt(17)", "SOPP", "vmcnt", json!([[15, 14], [3, 0]]), 17, "at most 17"),
        ("gfx1100", "s_waitcnt vmcnt(17)", "SOPP", "lgkmcnt", json!([[9, 4]]), 63, "no wait"),
        ("gfx900", "s_branch -2", "SOPP", "simm16", json!([[15, 0]]), 0xfffe, "-8 bytes from the next instruction"),
        ("gfx700", "s_load_dword s1, s[4:5], 0", "SMRD", "sbase", json!([[14, 9]]), 2, "s[4:5]"),
        ("gfx900", "v_cmp_eq_u32 vcc, 0, v9", "VOPC", "src1", json!([[16, 9]]), 9, "v9"),
        ("gfx900", "v_fma_f32 v0, v1, -v2, v3", "VOP3", "src1.neg", json!([[62, 62]]), 1, "negated"),
        ("gfx900", "v_pk_add_f16 v0, v1, v2 clamp", "VOP3P", "clamp", json!([[15, 15]]), 1, "clamp"),
        ("gfx900", "v_mov_b32 v0, v1 row_shl:1", "VOP1 with DPP16", "dpp_ctrl", json!([[48, 40]]), 0x101, "row_shl:1"),
        ("gfx900", "ds_read_b32 v7, v1 offset:8", "DS", "vdst", json!([[63, 56]]), 7, "v7"),
        ("gfx900", "buffer_load_dword v1, off, s[8:11], 0", "MUBUF", "srsrc", json!([[52, 48]]), 2, "s[8:11]"),
        ("gfx900", "global_load_dword v1, v[2:3], off", "GLOBAL", "saddr", json!([[54, 48]]), 0x7f, "off"),
        ("gfx1100", "v_mov_b16 v1.h, 0", "VOP1", "vdst", json!([[24, 17]]), 129, "v1.h"),
        ("gfx1100", "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v5, 0", "VOPD", "y.vdst", json!([[55, 49]]), 2, "v5"),
        ("gfx1030", "image_load v0, [v4, v9], s[0:7] dmask:1 dim:2D", "MIMG", "vaddr1", json!([[71, 64]]), 9, "v9"),
    ];
    for (target, text, encoding, name, bits, value, meaning) in cases {
        let explained = explain(target, text);
        let field = field(&explained, name);
        let found = json!([explained["encoding"], field["bits"], field["value"], field["meaning"]]);
        assert_eq!(found, json!([encoding, bits, value, meaning]), "{text}");
    }
}

#[test]
fn stray_and_illegal_bits_are_marked() {
    // The third source of v_writelane_b32 holds 0x10b.
    assert_eq!(marked(&explain("gfx1030", "d761000b 042d4001"), "stray"), json!([["ignored", [50, 51, 53, 58]]]));
    // v_add_f32_e64 v0, s1, s2: gfx9 has one constant bus.
    let two_scalars = marked(&explain("gfx900", "d1010000 00000401"), "illegal");
    assert_eq!(json!([two_scalars[0][0], two_scalars[1][0], two_scalars[2]]), json!(["src1", "src0", null]));
    // s_mov_b64 s[1:2], 0
    assert_eq!(marked(&explain("gfx900", "be810180"), "illegal"), json!([["sdst", [16, 17, 18, 19, 20, 21, 22]]]));
}

#[test]
fn it_names_the_counters_and_the_other_generations() {
    let raises = |target, text| explain(target, text)["raises"].clone();
    assert_eq!(raises("gfx900", "flat_load_dword v0, v[0:1]"), json!(["vmcnt", "lgkmcnt"]));
    assert_eq!(raises("gfx900", "global_store_dword v[0:1], v0, off"), json!(["vmcnt"]));
    assert_eq!(raises("gfx1030", "global_store_dword v[0:1], v0, off"), json!(["vscnt"]));
    assert_eq!(raises("gfx1200", "s_load_b32 s0, s[0:1], 0"), json!(["kmcnt"]));
    assert_eq!(raises("gfx1200", "v_nop"), json!([]));
    let generations = explain("gfx900", "s_load_dwordx2 s[0:1], s[0:1], 0")["generations"].clone();
    let newest = generations.as_array().unwrap().last().unwrap();
    assert_eq!(json!([newest["name"], newest["opcode"], newest["targets"][0]]), json!(["s_load_b64", 1, "gfx1100"]));
}

#[test]
fn a_name_that_has_meant_two_operations_follows_its_own() {
    let names = |target, question| {
        let generations = explain(target, question)["generations"].clone();
        let mut names: Vec<_> = generations.as_array().unwrap().iter().map(|it| it["name"].clone()).collect();
        names.dedup();
        names
    };
    assert_eq!(names("gfx803", "v_add_u32 v0, vcc, v1, v2"), ["v_add_i32", "v_add_u32", "v_add_co_u32"]);
    assert_eq!(names("gfx900", "v_add_u32 v0, v1, v2"), ["v_add_u32", "v_add_nc_u32"]);
    assert_eq!(names("gfx900", "v_add_u32"), ["v_add_u32", "v_add_nc_u32"]);
}

#[test]
fn a_pasted_line_keeps_the_bits_of_its_comment() {
    for line in
        ["/*  1  3 */\tv_writelane_b32 v11, s1, 32 ; 1900: d761000b 042d4001\r\n", "[0x0b,0,0x61,0xd7,1,0x40,0x2d,4]"]
    {
        assert_eq!(explain("gfx1030", line)["status"], "stray", "{line}");
    }
    assert_eq!(explain("gfx1030", "V_WRITELANE_B32 V11, S1, 32 // add")["status"], "legal");
}

#[test]
fn the_fields_of_any_words_have_each_bit_once_and_fit_the_page() {
    let (mut random, processors) = (fastrand::Rng::with_seed(7), Processor::all().collect::<Vec<_>>());
    for round in 0..5_000 {
        let target = Target::new(*random.choice(&processors).unwrap());
        // Few bits make legal instructions likely, and the top ones choose the encoding.
        let sparse = |random: &mut fastrand::Rng| random.u32(..) & random.u32(..) & random.u32(..);
        let first = sparse(&mut random) | random.u32(..) << 18 | random.choice([0, 3 << 30, 1 << 31]).unwrap();
        let code: Vec<_> =
            [first].into_iter().chain([(); 4].map(|()| sparse(&mut random))).flat_map(u32::to_le_bytes).collect();
        let instruction = target.decode(&code).unwrap();
        let (pieces, mut words, mut count) = (instruction.pieces(), [0; 5], 0);
        for (piece, (place, bit)) in pieces.iter().flat_map(|it| it.bits.iter().enumerate().map(move |bit| (it, bit))) {
            words[usize::from(bit / 32)] |= (piece.value >> place & 1) << (bit % 32);
            count += 1;
        }
        assert_eq!(
            (words, count),
            (instruction.padded_words().map(u64::from), 8 * instruction.size()),
            "{instruction:?}"
        );
        let (stray, illegal) = pieces.iter().fold((0, 0), |all, piece| (all.0 | piece.stray, all.1 | piece.illegal));
        assert_eq!(illegal != 0, instruction.status() == Status::Illegal, "{instruction:?} {:?}", instruction.notes());
        assert!(stray == 0 || instruction.status() != Status::Legal, "{instruction:?}");
        if round % 100 == 0 {
            let text = Explanation::Instruction(instruction).to_text(false);
            assert!(text.lines().skip(1).all(|line| line.chars().count() <= 100), "{text}");
        }
    }
}

#[test]
fn every_mnemonic_has_a_form_somewhere() {
    let has_form = |mnemonic: &Mnemonic| Processor::all().any(|it| !mnemonic.forms(Target::new(it)).is_empty());
    assert_eq!(Mnemonic::all().filter(|mnemonic| !has_form(mnemonic)).collect::<Vec<_>>(), []);
}
