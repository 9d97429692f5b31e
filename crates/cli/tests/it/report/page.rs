//! The page, in a browser.

use serde_json::json;

use super::browser::Browser;
use super::{HOSTILE, build};
use crate::program::{fixtures, run_in};

const NAMES: &str = ".entry .name";

/// The instructions in sight that have a class.
pub fn marked(browser: &mut Browser, class: &str) -> Vec<String> {
    browser.texts(&format!("#listing .row.{class} .text"))
}

/// One browser goes through everything, since starting it takes longest.
#[test]
#[ignore = "needs Chromium"]
fn the_page_works_in_chromium() {
    let folder = crate::profile::folder();
    let folder = folder.path();
    build(folder);
    let page = folder.join("code.html");
    run_in(folder, &["report", "code.co", "-o", "code.html"], b"").ok();
    run_in(folder, &["report", "frame.rgp", "-o", "frame.html"], b"").ok();
    let source = folder.join("source.html");
    let example = ["report", "examples/saxpy.hsaco", "-k", "saxpy", "-o", source.to_str().unwrap()];
    run_in(&fixtures("../../../.."), &example, b"").ok();

    let browser = &mut Browser::start();
    browser.open(&page);
    table(browser);
    browser.click(NAMES, "looped");
    flow(browser);
    clicks(browser);
    browser.click("#home", "");
    browser.click(NAMES, "long");
    long_listing(browser);
    themes(browser);

    browser.open(&folder.join("frame.html"));
    assert_eq!(browser.texts("#listing .hits"), ["1", "1", "1"]);
    assert!(browser.texts(".hottest .link")[0].contains("s_waitcnt"));
    let counted = "-k saxpy --grid 1 --block 32 --page run.html -- 2.0 f32[8] f32[8] 8";
    assert_eq!(crate::running::run(folder, crate::running::SAXPY, counted).status, 0);
    browser.open(&folder.join("run.html"));
    assert_eq!(browser.texts("#listing-head .heat"), ["Cost"]);
    browser.click("#listing .row.instruction .text .vmem", "global_load_b32");
    let selection = browser.texts("#selection").concat();
    assert!(selection.contains("25.0% active") && selection.contains("1 touched, 1 needed"), "{selection}");
    browser.open(&source);
    assert!(marked(browser, "source").contains(&"saxpy.hip:13 if (i < count)".into()));

    assert_eq!(json!(browser.complaints()), json!([]));
    browser.evaluate("new Promise(done => Object.assign(new Image(), {onerror: done, src: 'absent.png'}))");
    assert!(!browser.complaints().is_empty(), "a request must be noticed");
}

fn table(browser: &mut Browser) {
    assert_eq!(browser.texts(NAMES), ["looped", HOSTILE, "long"]);
    browser.type_in("#search", "GFX1030 img");
    assert_eq!(browser.texts(NAMES), [HOSTILE]);
    browser.click(NAMES, "img");
    assert_eq!(browser.texts("#name"), [HOSTILE]);
    assert_eq!(browser.evaluate("document.images.length"), 0);
    browser.click("#home", "");
    browser.type_in("#search", "lo");
    browser.click("#table-head button", "Bytes");
    assert_eq!(browser.texts(NAMES), ["long", "looped"]);
}

fn flow(browser: &mut Browser) {
    assert_eq!(browser.texts("#graph-count"), ["5 blocks, 1 loop"]);
    let counts = ["#graph .node", "#graph .frame", "#graph .arrow", "#listing .arrow", "#listing .arrow.backward"];
    assert_eq!(counts.map(|selector| browser.texts(selector).len()), [5, 1, 6, 2, 1]);
    // v0, v4 and v5 at the start, of which a dispatch fills only v0; then v1, v2 and v3 join it.
    assert_eq!(browser.texts("#listing .live")[..4], ["1", "2", "3", "4"]);
    browser.click("#graph .node", "over");
    assert_eq!(marked(browser, "selected"), ["s_or_b32 exec_lo, exec_lo, s0"]);

    let before_finding =
        "[...document.querySelectorAll('.row.finding.error')].map(it => it.previousSibling.lastChild.textContent)";
    // Nothing has written the first load's address.
    let faulty = ["global_load_dword v2, v[4:5], off", "v_add_f32_e32 v6, v1, v3"];
    assert_eq!(browser.evaluate(before_finding), json!(faulty));
    browser.click("#overview .card", "missing-wait");
    assert_eq!(marked(browser, "involved")[0], "global_load_dword v3, v[4:5], off offset:4");
}

fn clicks(browser: &mut Browser) {
    browser.click("#listing .wait", "s_waitcnt");
    assert_eq!(marked(browser, "awaited"), ["global_load_dword v2, v[4:5], off"]);

    // Lanes that skip the write in the loop keep the first value; the write after the addition is another value.
    browser.click("#listing [data-index='10'] .register", "v1");
    assert_eq!(marked(browser, "defines"), ["v_mov_b32_e32 v1, 0", "v_mov_b32_e32 v1, 7"]);
    assert_eq!(marked(browser, "uses"), ["v_add_f32_e32 v6, v1, v3"]);
    browser.click("#listing [data-index='11'] .register", "v1");
    assert_eq!(marked(browser, "uses"), ["global_store_dword v[4:5], v1, off"]);
    browser.click("#listing [data-index='4'] .register", "v0");
    assert_eq!(browser.texts(".relation h3")[0], "v0 comes from outside the function");
}

fn long_listing(browser: &mut Browser) {
    assert!((10..100).contains(&browser.texts("#listing .row").len()));
    browser.evaluate("document.getElementById('listing').scrollTop = 1e9");
    assert_eq!(marked(browser, "instruction").last().unwrap(), "s_endpgm");
    browser.click("#chart", "");
    let shown = browser.evaluate("Number(document.querySelector('#listing .row').dataset.index)");
    assert!((9_900..10_100).contains(&shown.as_u64().unwrap()), "{shown}");
    browser.type_in("#find", "v2, 42");
    assert_eq!(marked(browser, "selected"), ["v_mov_b32_e32 v2, 42"]);
    assert!(browser.texts("#listing .row").len() < 100);
}

fn themes(browser: &mut Browser) {
    let is_dark = |browser: &mut Browser| {
        browser.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")
    };
    for scheme in ["light", "dark"] {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        assert_eq!(is_dark(browser), scheme == "dark");
    }
    browser.click("#theme", "");
    assert_eq!(is_dark(browser), false);
}
