//! What a thread keeps from one instruction to the next. Contexts stay small and never change, so that they are quick
//! to make and safe to share, and a driver that makes one for each shader still finds its earlier texts here.

use std::cell::RefCell;

use wavelens::isa::Text;
use wavelens::listing::Memo;

thread_local! {
    static PRINTER: RefCell<(Memo, Text)> = RefCell::default();
}

/// Calls `print` with this thread's memo and an empty text.
#[inline(always)]
pub fn with_printer<T>(print: impl FnOnce(&mut Memo, &mut Text) -> T) -> T {
    let (mut print, mut spare) = (Some(print), None);
    let mut run = |(memo, text): &mut (Memo, Text)| {
        text.clear();
        print.take().expect("it runs once")(memo, text)
    };
    // A thread that is ending has lost its own.
    PRINTER.try_with(|printer| run(&mut printer.borrow_mut())).unwrap_or_else(|_| run(spare.insert(Default::default())))
}
