use wavelens_isa::Target;

use super::*;
use crate::descriptor::{Field, KernelCode, RegisterCounts, Settings};

fn descriptor(target: &str, fields: &[(Field, i64)]) -> Descriptor {
    let mut settings = Settings::new(target.parse().unwrap());
    for &(field, value) in [(Field::VgprBlocks, 64), (Field::NextFreeSgpr, 32)].iter().chain(fields) {
        settings.set(field, value).unwrap();
    }
    settings.build().unwrap()
}

/// Takes a fact's old and new values in the descriptor, and in the metadata. Gives both afterwards, or `None` for a
/// conflict.
fn reconciled(fact: Fact, in_descriptor: [i64; 2], in_metadata: [&str; 2]) -> Option<(u32, u64)> {
    let [old, mut new] = in_descriptor.map(|value| descriptor("gfx1100", &[(fact.field(), value)]));
    let yaml = in_metadata.map(|value| format!("{{.symbol: k.kd, {}: {value}}}", fact.key()));
    let [old_entry, mut entry] = yaml.each_ref().map(|yaml| Value::from_yaml(yaml).unwrap());
    let conflicts = reconcile((&old, &old_entry), (&mut new, &mut entry));
    conflicts.is_empty().then(|| (new.get(fact.field()), fact.in_metadata(entry.get(fact.key())).unwrap()))
}

#[test]
fn the_side_that_was_not_edited_follows() {
    for fact in [Fact::Lds, Fact::Scratch, Fact::Arguments] {
        assert_eq!(reconciled(fact, [8, 16], ["8", "8"]), Some((16, 16)));
        assert_eq!(reconciled(fact, [8, 8], ["8", "16"]), Some((16, 16)));
        assert_eq!(reconciled(fact, [8, 16], ["8", "16"]), Some((16, 16)));
        assert_eq!(reconciled(fact, [8, 16], ["8", "24"]), None);
        assert_eq!(reconciled(fact, [8, 8], ["8", "0x100000000"]), None);
        assert_eq!(reconciled(fact, [8, 8], ["4", "4"]), Some((8, 4)));
    }
    assert_eq!(reconciled(Fact::Arguments, [0, 0], ["8", "16"]), Some((0, 16)));
    assert_eq!(reconciled(Fact::DynamicStack, [0, 0], ["false", "true"]), Some((1, 1)));
    assert_eq!(reconciled(Fact::DynamicStack, [0, 1], ["false", "false"]), Some((1, 1)));
    assert_eq!(reconciled(Fact::Wave, [1, 0], ["32", "32"]), Some((0, 64)));
    assert_eq!(reconciled(Fact::Wave, [1, 1], ["32", "64"]), None);
}

#[test]
fn register_counts_follow_the_code() {
    let target: Target = "gfx942".parse().unwrap();
    let descriptor = descriptor("gfx942", &[(Field::AccumOffset, 32)]);
    let counts = |vgprs, agprs, sgprs| (&descriptor, RegisterCounts { vgprs, agprs, sgprs, uses_vcc: true });
    for (stated, after, expected) in [
        ("{.sgpr_count: 16, .vgpr_count: 10}", counts(20, 0, 12), [None, Some(18), Some(20)]),
        ("{.sgpr_count: 16, .vgpr_count: 10}", counts(5, 0, 4), [None, Some(10), Some(5)]),
        ("{.sgpr_count: 16, .vgpr_count: 10}", counts(10, 4, 10), [Some(4), Some(16), Some(36)]),
        ("{.sgpr_count: 30, .vgpr_count: 30}", counts(5, 0, 25), [None, Some(31), Some(30)]),
    ] {
        let mut entry = Value::from_yaml(stated).unwrap();
        follow_registers(&mut entry, target, counts(10, 0, 10), after);
        assert_eq!([".agpr_count", ".sgpr_count", ".vgpr_count"].map(|key| entry.get(key)?.as_u64()), expected);
        assert!(entry.entries().is_sorted_by_key(|(key, _)| key.as_str().map(String::from)));
    }
}

#[test]
fn version_2_has_its_own_spellings() {
    let target = "gfx900".parse().unwrap();
    let mut header = KernelCode::new(target);
    header.set("workgroup_group_segment_byte_size", 512);
    let yaml = "---\nVersion: [ 1, 0 ]\nKernels:\n  - Name: k\n    SymbolName: 'k@kd'\n    CodeProps:\n      \
                GroupSegmentFixedSize: 256\n      WavefrontSize: 64\n...\n";
    let found = Entry::all_in(&Value::from_yaml(yaml).unwrap())[0].disagreements(Some(&header.descriptor()));
    let found: Vec<_> = found.iter().map(|(found, _)| found.to_string()).collect();
    assert_eq!(found, ["the LDS size of `k` is 512 in its descriptor, but 256 in its metadata"]);

    follow_registers_in_header(
        &mut header,
        target,
        Default::default(),
        RegisterCounts { vgprs: 9, ..Default::default() },
    );
    assert_eq!(header.get("workitem_vgpr_count"), Some(9));
}
