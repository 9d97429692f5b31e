//! Work on many threads comes out in order, and ends whatever happens.

use std::num::NonZero;

use wavelens_base::parallel::{Destination, ordered_parts};
use wavelens_base::{Error, Result};

/// Item `n` is the jobs `n.0` to `n.(n % 5 - 1)`, so some have none. Every seventh is an error.
fn run(threads: usize, on_item: impl Fn(usize) + Sync) -> (String, Vec<String>, Result<()>) {
    let (mut out, mut errors) = (Vec::new(), Vec::new());
    let on_error = &mut |error: Error| errors.push(error.to_string());
    let destination = Destination { out: &mut out, on_error, threads: NonZero::new(threads) };
    let items = (1..300).map(|item| if item % 7 == 0 { Err(Error::usage(item)) } else { Ok(item) });
    let split = |item| {
        on_item(item);
        (0..item % 5).map(|part| format!("{item}.{part} ")).collect()
    };
    let outcome = ordered_parts(items, split, destination, |(), job: String, page| {
        page.text.push(job);
        Ok(())
    });
    (String::from_utf8(out).unwrap(), errors, outcome)
}

#[test]
fn jobs_and_errors_keep_their_order_though_items_are_split_out_of_it() {
    let sound = (1..300).filter(|item| item % 7 != 0);
    let text: String = sound.flat_map(|item| (0..item % 5).map(move |part| format!("{item}.{part} "))).collect();
    let errors: Vec<_> = (7..300).step_by(7).map(|item| item.to_string()).collect();
    for threads in [1, 2, 8] {
        let (written, reported, outcome) = run(threads, |item| (0..item % 3).for_each(|_| std::thread::yield_now()));
        assert_eq!((&written, &reported, outcome.is_ok()), (&text, &errors, true), "{threads} threads");
    }
}

#[test]
fn a_panic_while_splitting_leaves_no_thread_waiting() {
    assert!(std::panic::catch_unwind(|| run(4, |item| assert_ne!(item, 100))).is_err());
}
