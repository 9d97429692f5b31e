use wavelens_analysis::RegisterUse;
use wavelens_analysis::flow::Graph;
use wavelens_object::code_object::Note;
use wavelens_object::{Input, Options, metadata};

#[test]
fn registers_add_up_to_what_the_compiler_states() {
    let mut compared = 0;
    for file in ["../../examples/saxpy.hsaco", "../cli/tests/fixtures/reading/library.so"] {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        for object in Input::open(path).unwrap().code_objects(Options::default()) {
            let object = object.unwrap();
            for entry in metadata::kernels(object.notes().find(Note::is_metadata).unwrap().data).unwrap().kernels {
                let kernel = object.kernels().find(|kernel| kernel.name == entry.name).unwrap();
                let counts = RegisterUse::of(&object, kernel, &Graph::of(kernel)).sure.counts();
                let totals = kernel.descriptor().unwrap().totals(counts, object.allocation_target(kernel));
                assert_eq!(Some(totals), entry.vgpr_count.zip(entry.sgpr_count), "{}", object.origin());
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 10);
}
