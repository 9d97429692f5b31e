//! What a reader does on the page, in a browser: sorts, copies, jumps and returns, steps through findings, and finds.

use std::path::Path;

use serde_json::json;

use super::browser::{Browser, CONTROL, SHIFT};
use super::page::marked;
use super::page_with_room;
use crate::program::{assemble, kernel};

/// A branch over 2,000 instructions, a call, and 50 findings.
const MAIN: &str = "
    ds_read_b32 v1, v0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v10, v1
    v_mov_b32 v11, 0
    v_fma_f64 v[0:1], v[2:3], v[4:5], -|v[6:7]| clamp mul:2
    s_cbranch_execz far
    .set n, 0
    .rept 2000
    s_movk_i32 s8, n
    .set n, n + 1
    .endr
far:
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, callee@rel32@lo+4
    s_addc_u32 s5, s5, callee@rel32@hi+12
    s_swappc_b64 s[30:31], s[4:5]
    .rept 50
    ds_read_b32 v2, v0
    v_not_b32 v3, v2
    .endr
    s_endpgm";

const CALLEE: &str = ".text\n.type callee,@function\ncallee: s_setpc_b64 s[30:31]\n.size callee, .-callee\n";

fn build(folder: &Path) {
    let with = |name, code, vgprs: u32| kernel(name, code, "").replace("vgpr 16", &format!("vgpr {vgprs}"));
    let kernels = [with("main", MAIN, 16), with("wide", "s_endpgm", 256), with("thin", "s_endpgm", 8)];
    assemble(folder, "code.co", "gfx1030", &(CALLEE.to_owned() + &kernels.concat()));
    std::fs::write(folder.join("all.html"), page_with_room(folder, u64::MAX)).unwrap();
    std::fs::write(folder.join("none.html"), page_with_room(folder, 0)).unwrap();
}

/// One browser goes through everything, since starting it takes longest.
#[test]
#[ignore = "needs Chromium"]
fn a_reader_finds_the_way_in_chromium() {
    let folder = tempfile::tempdir().unwrap();
    build(folder.path());
    let (browser, page) = (&mut Browser::start(), folder.path().join("all.html"));
    browser.open(&folder.path().join("none.html"));
    table(browser);
    browser.open(&page);
    links(browser, &page);
    for part in [copying, jumps, keys, findings, find, contrast, narrow_window] {
        browser.open(&page);
        browser.click(".entry .name", "main");
        part(browser);
    }
    assert_eq!(json!(browser.complaints()), json!([]));
}

fn names(browser: &mut Browser) -> Vec<String> {
    browser.texts(".entry .name b")
}

fn selected(browser: &mut Browser) -> String {
    browser.texts(".chosen").concat()
}

/// Whether the listing shows a row with this text.
fn shows(browser: &mut Browser, text: &str) -> bool {
    let top = browser.evaluate("listing.getBoundingClientRect().top").as_f64().unwrap();
    let bottom = browser.evaluate("listing.getBoundingClientRect().bottom").as_f64().unwrap();
    browser.texts("#listing .row").iter().any(|row| row.contains(text))
        && (top..bottom).contains(&browser.middle_of("#listing .row", text)[1])
}

/// On a page with no listings.
fn table(browser: &mut Browser) {
    assert_eq!(names(browser), ["callee", "main", "wide", "thin"]);
    assert_eq!(browser.texts(".entry .of-findings"), ["0", "50", "0", "0"]);
    assert_eq!(browser.texts(".entry .limit"), ["", "LDS at launch?", "VGPRs", ""]);
    browser.click("#table-head button", "Occupancy");
    let lowest_first = browser.texts(".entry .of-occupancy");
    assert_eq!((&*lowest_first[0], &*lowest_first[3]), ("4", "–"));
    browser.click("#table-head button", "Occupancy");
    let highest_first = browser.texts(".entry .of-occupancy");
    // `main` reads LDS that only a launch can give it.
    assert_eq!(highest_first, ["≤16", "16", "4", "–"]);
}

/// Opens the link that the address bar has, as someone else would.
fn pass_on(browser: &mut Browser, page: &Path) {
    let link = browser.evaluate("location.hash");
    browser.open(Path::new(&format!("{}{}", page.display(), link.as_str().unwrap())));
}

fn links(browser: &mut Browser, page: &Path) {
    browser.type_in("#search", "i");
    browser.click("#table-head button", "VGPRs");
    pass_on(browser, page);
    assert_eq!(names(browser), ["wide", "main", "thin"]);

    browser.click(".entry .name", "main");
    browser.click("#listing .valu", "v_fma_f64");
    let address = browser.texts("#listing .selected .address").concat();
    assert!(browser.evaluate("location.hash").as_str().unwrap().contains(&format!("at={address}&")));
    browser.evaluate("listing.scrollTop = 20 * 0x3e0");
    browser.until("location.hash.includes('shown=')");
    pass_on(browser, page);
    assert!(selected(browser).starts_with("v_fma_f64") && shows(browser, "s8, 0x3e8"));
    browser.click("#home", "");
    assert_eq!(names(browser), ["wide", "main", "thin"]);
}

fn copying(browser: &mut Browser) {
    browser.click("#listing .lds", "ds_read");
    browser.click_with(SHIFT, "#listing .valu", "v_mov_b32");
    assert_eq!(browser.texts("#listing .picked").len(), 3);
    let lines = ["    ds_read_b32 v1, v0", "    s_waitcnt lgkmcnt(0)  ; ← ds_read_b32", "    v_mov_b32_e32 v10, v1"];
    assert_eq!(Vec::from_iter(browser.copied().lines()), lines);

    // The first row leaves the document long before the drag ends.
    let [x, y] = browser.middle_of("#listing .wait", "s_waitcnt");
    let below = browser.evaluate("innerHeight - 1").as_f64().unwrap();
    browser.mouse("mousePressed", [x, y], 0);
    browser.mouse("mouseMoved", [x, y + 40.0], 0);
    browser.mouse("mouseMoved", [x, below], 0);
    browser.until("listing.scrollTop > 600");
    browser.mouse("mouseReleased", [x, below], 0);
    let (last, copied) = (marked(browser, "picked").pop().unwrap(), browser.copied());
    let copied = Vec::from_iter(copied.lines());
    assert_eq!((copied[0], copied[copied.len() - 1].trim()), (lines[1], &*last));
    assert_eq!(last, format!("s_movk_i32 s8, {:#x}", copied.len() - 6));

    browser.press(CONTROL, "a");
    let all = browser.copied();
    assert!(all.starts_with(lines[0]) && all.contains("\nfar:\n") && all.trim_end().ends_with("s_endpgm"));
}

fn jumps(browser: &mut Browser) {
    browser.click("#listing .target", "far");
    assert!(selected(browser).starts_with("s_getpc_b64") && shows(browser, "s_swappc_b64"));
    browser.click("#listing .row:has(.branch) .remark .target", "callee");
    assert_eq!(browser.texts("#name"), ["callee"]);
    browser.back();
    assert!(selected(browser).starts_with("s_swappc_b64") && shows(browser, "s_swappc_b64"));
    browser.back();
    assert_eq!((selected(browser), browser.evaluate("listing.scrollTop")), ("s_cbranch_execz far".into(), json!(0)));
    browser.press(0, "Enter");
    assert!(selected(browser).starts_with("s_getpc_b64"));
    browser.back();
    browser.back();
    assert_eq!(browser.evaluate("document.getElementById('table-view').hidden"), false);
}

fn keys(browser: &mut Browser) {
    for outside in ["#name", "#graph .node", "#theme", "#stepper"] {
        browser.click("#listing .lds", "ds_read");
        browser.click(outside, "");
        browser.press(0, "ArrowDown");
        assert_eq!(selected(browser), "s_waitcnt lgkmcnt(0)", "{outside}");
        browser.press(0, "Enter");
        assert!(selected(browser).starts_with("ds_read"), "{outside}");
    }
}

fn findings(browser: &mut Browser) {
    let place = |browser: &mut Browser| browser.texts("#finding-place").concat();
    browser.press(0, "n");
    browser.click("#next", "");
    assert_eq!((place(browser), selected(browser)), ("Finding 2 of 50".into(), "v_not_b32_e32 v3, v2".into()));
    browser.press(0, "ArrowUp");
    browser.press(0, "n");
    assert_eq!(place(browser), "Finding 3 of 50");
    (0..3).for_each(|_| browser.click("#previous", ""));
    assert_eq!(place(browser), "Finding 50 of 50");

    let card = "#overview .card:nth-last-child(2)";
    let before = browser.middle_of(card, "");
    browser.click(card, "");
    assert_eq!((place(browser), browser.middle_of(card, "")), ("Finding 49 of 50".into(), before));
}

fn find(browser: &mut Browser) {
    browser.type_in("#find", "v1");
    assert_eq!(
        (browser.texts("#found"), browser.texts("mark")),
        (vec!["1 of 3".into()], ["v1", "v1", "v[0:1]"].map(String::from).into())
    );
    browser.type_in("#find", "s8, 0x1");
    assert_eq!(browser.texts("#found"), ["1 of 273"]);
    browser.click("#whole", "");
    assert_eq!((browser.texts("#found").concat(), browser.texts("mark").concat()), ("1 of 1".into(), "s8, 0x1".into()));
}

/// WCAG's ratio, which is at least 4.5 for text that is easy to read.
fn contrast(browser: &mut Browser) {
    let ratio = "(() => {
        const linear = value => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
        const light = colour => 0.05 + sum([0.2126, 0.7152, 0.0722].map((it, at) => it * linear(colour.match(/\\d+/g)[at] / 255)));
        const ground = light(getComputedStyle(listing).backgroundColor);
        const inks = [...document.querySelectorAll('.address, .faint, .remark')].map(it => light(getComputedStyle(it).color));
        return Math.min(...inks.map(ink => Math.max(ink / ground, ground / ink)));
    })()";
    for theme in ["one", "the other"] {
        assert!(browser.evaluate(ratio).as_f64().unwrap() >= 4.5, "{theme}");
        browser.click("#theme", "");
    }
}

fn narrow_window(browser: &mut Browser) {
    let right_of = |browser: &mut Browser, element: &str| {
        let range = format!("(range => (range.selectNodeContents({element}), range))(new Range())");
        browser.evaluate(&format!("{range}.getBoundingClientRect().right")).as_f64().unwrap()
    };
    browser.resize(740);
    let (code, edge) = ("listing.querySelector('[data-index=\"4\"] .text')", "listing.getBoundingClientRect().right");
    assert!(right_of(browser, code) > browser.evaluate(edge).as_f64().unwrap());
    browser.scroll_right("#listing");
    assert!(right_of(browser, code) <= browser.evaluate(edge).as_f64().unwrap());

    browser.click("#home", "");
    let (cell, heading) =
        ("document.querySelector('.of-findings')", "document.querySelector('#table-head > :last-child')");
    assert!(right_of(browser, cell) > 740.0);
    browser.scroll_right("#table-rows");
    assert!(right_of(browser, cell) < 740.0 && (right_of(browser, cell) - right_of(browser, heading)).abs() < 2.0);
}
