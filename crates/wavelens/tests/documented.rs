//! Every name that the user docs of 0.1.0 show, used as they show it. A program that follows them must keep working.

use wavelens::isa::{Instruction, Mnemonic, Severity, Target};
use wavelens::select::Selection;
use wavelens::{CodeObject, Error, Function, Input, Options, Result, parallel};

const SAXPY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.hsaco");
const UNWAITED: [&str; 3] = ["ds_read_b32 v1, v0", "v_not_b32 v2, v1", "s_endpgm"];

fn saxpy() -> Result<CodeObject> {
    Input::open(SAXPY)?.code_objects(Options::default()).next().unwrap()
}

fn gfx942() -> Target {
    "gfx942".parse().unwrap()
}

fn assembled(lines: &[&str]) -> Vec<Instruction> {
    lines.iter().map(|line| gfx942().assemble(line).unwrap()).collect()
}

fn bare(lines: &[&str]) -> Result<(Input, CodeObject)> {
    let words = assembled(lines).into_iter().flat_map(|instruction| instruction.words().to_vec());
    let input = Input::from_bytes("bare", Vec::from_iter(words.flat_map(u32::to_le_bytes)));
    let object = input.as_raw(Options { target: Some(gfx942()), wave: None })?;
    Ok((input, object))
}

#[test]
fn reading() -> Result<(), Error> {
    let object = saxpy()?;
    let kernel: &Function = object.kernels().next().unwrap();
    assert_eq!(wavelens::names::printable(&kernel.name), "_Z5saxpyfPKfPfj");
    assert_eq!(object.resources(kernel).vgprs, Some(4));
    assert_eq!(kernel.instructions().filter(|(_, instruction)| instruction.is_load()).count(), 5);

    let chosen = wavelens::select::Pattern::new("saxpy").select([Ok(object.clone())].into_iter(), None);
    let table = parallel::to_string(|out| wavelens::inventory::Inventory::default().write(chosen.into_iter(), out))?;
    assert_eq!(table.lines().count(), 2);

    let objdump = wavelens::objdump::Objdump { disassemble: true, ..Default::default() };
    let text = parallel::to_string(|out| objdump.write([Ok(object)].into_iter(), out, |_| {}))?;
    assert!(text.contains("<_Z5saxpyfPKfPfj>:"));
    assert!(wavelens::limits::CONTAINER_DEPTH.check(u64::MAX).is_err());
    Ok(())
}

#[test]
fn single_instructions() -> Result<()> {
    let instruction = assembled(&["v_add_co_u32 v0, vcc, s1, v2"])[0];
    assert_eq!(instruction.words(), [0x3200_0401]);
    let mut written = Vec::new();
    instruction.accesses(|access| written.extend(access.writes.then(|| access.registers.name(gfx942()))));
    assert_eq!(written, ["v0", "vcc"]);

    assert!(!Instruction::pieces(&instruction).is_empty());
    assert!(!Mnemonic::forms(instruction.mnemonic().unwrap(), gfx942()).is_empty());
    let explained = wavelens::explain::Explanation::of("32000401", Options { target: Some(gfx942()), wave: None })?;
    assert!(explained[0].to_text(false).starts_with("v_add_co_u32_e32 v0, vcc, s1, v2"));
    Ok(())
}

#[test]
fn analyses() -> Result<()> {
    use wavelens::analysis::{Insights, Liveness, Mix, Occupancy};
    use wavelens::listing::{Annotator, Listing};

    let object = saxpy()?;
    let kernel = object.kernels().next().unwrap();
    let graph = wavelens::flow::Graph::of(kernel);
    assert_eq!(Occupancy::of(kernel, &object.resources(kernel)).unwrap().waves, 16);
    assert_eq!(Liveness::of(&object, kernel, &graph).pressure().len(), graph.instructions().len());
    assert!(Mix::from_iter(graph.instructions().iter().copied()).total() > 0);
    assert!(wavelens::check::waits(&graph).iter().any(|wait| !wait.retired.is_empty()));

    let annotator: Box<dyn Annotator> = Box::new(Insights);
    let listing = Listing { annotators: vec![annotator], ..Listing::default() };
    assert!(listing.render(object.into())?.contains("most live"));
    Ok(())
}

#[test]
fn checking() -> Result<()> {
    use wavelens::check::report::{Job, Report, Tally};
    use wavelens::check::{Checker, Routine, Source, Start};

    let checker = Checker::default();
    assert_eq!(Checker::check_instructions(&checker, gfx942(), assembled(&UNWAITED), Start::Fragment).len(), 1);

    let (input, object) = bare(&UNWAITED)?;
    assert_eq!(Routine::new(&object, &object.functions()[0], None).check(&checker)[0].repair.len(), 1);
    let (selection, options) = (Selection::from(object), Options { target: Some(gfx942()), wave: None });
    assert_eq!(Checker::fix_binary(&checker, &input, [Ok(selection.clone())].into_iter(), options)?.edits, 1);

    let options = wavelens::assembler::Options { target: Some(gfx942()), ..Default::default() };
    let source = Source::assemble(&Input::from_bytes("k.s", UNWAITED.join("\n")), &options).unwrap();
    assert_eq!(source.check(&checker)[0].rule, "missing-wait");
    assert_eq!(source.fix(&checker, &options, None)?.edits, 1);

    let (report, tally) = (Report { checker, ..Report::default() }, Tally::default());
    let text = parallel::to_string(|out| report.write([Ok(Job { selection, source: None })].into_iter(), out, &tally))?;
    assert!(text.starts_with("error[missing-wait]") && tally.count(Severity::Error) == 1);
    Ok(())
}

#[test]
fn editing_and_comparing() -> Result<()> {
    use wavelens::assembler::{Format, assemble};
    use wavelens::patch::{self, Edit, Patched, Position};
    use wavelens::source::Source;

    let (file, object) = (Input::open(SAXPY)?, saxpy()?);
    let text = Source::default().render(object.clone().into())?;
    assert_eq!(parallel::to_string(|out| Source::default().write([Ok(object.clone().into())].into_iter(), out))?, text);
    let source = Input::from_bytes("saxpy.s", text);
    assert!(assemble(&source, &Default::default()).write(Format::Loadable).is_some());
    assert_eq!(patch::with_source(&file, &[source], &Default::default())?.into_bytes()?, file.bytes());

    let kernel = object.kernels().next().unwrap();
    let lines = vec!["s_setprio 3".into()];
    let edits = vec![Edit { section: kernel.section, address: kernel.address, position: Position::Before, lines }];
    let alone: Patched = patch::edit_object(&object, &edits)?;
    let replaced = patch::replace_objects(&file, vec![(object.origin().clone(), alone.into_bytes()?)])?.into_bytes()?;
    assert_eq!(patch::with_edits(&file, &[(object.clone(), edits)])?.into_bytes()?, replaced);

    let new = Input::from_bytes("new", replaced).code_objects(Options::default()).collect::<Result<Vec<_>>>()?;
    let diff: wavelens::diff::Diff = wavelens::diff::Comparison::default().compare(&[object], &new)?;
    assert!(diff.changes[0].lines().iter().any(|line| line.text == "s_setprio 3"));
    assert!(diff.changes[0].settings().is_empty() && diff.data.is_empty());
    Ok(())
}

#[test]
fn profiles_and_reports() -> Result<()> {
    use wavelens::listing::Annotator;
    use wavelens::trace::{Profile, Program};

    let object = saxpy()?;
    let selections = [Selection::from(object.clone())];
    let page = parallel::to_string(|out| wavelens::report::Report::new(&selections).write_page(out))?;
    assert!(page.starts_with("<!doctype html>"));

    assert!(
        Profile::of_capture(&Input::open(SAXPY)?, Options::default(), None).is_ok_and(|it| it.shaders().is_empty())
    );
    let (profile, kernel) = (Profile::new(Program::new(selections), Vec::new(), None)?, &object.functions()[0]);
    assert!(profile.instructions().is_empty() && profile.within(&object, kernel).is_empty());
    assert!(profile.problems().is_empty() && profile.coverage().traced_waves == 0);
    assert!(Annotator::function(&profile, &object, kernel).is_none());
    Ok(())
}
