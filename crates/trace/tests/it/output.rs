//! What a user sees of a profile.

use serde_json::{Value, json};
use wavelens_views::listing::{Listing, ListingFormat};
use wavelens_views::profile::Summary;

use super::tracer::{Generation::*, UNIT};
use super::*;

const SOURCE: &str = "
    global_load_b32 v1, v0, s[0:1]
    ds_load_b32 v2, v0
    s_cbranch_scc1 2
    global_load_b32 v3, v0, s[0:1]
    s_waitcnt vmcnt(0)
    s_endpgm";

/// One traced wave that waits for 799 cycles, and one wave elsewhere.
fn waiting() -> Profile {
    let mut tracer = dispatched(Gfx11);
    tracer.after(1000).start(3).start_on(UNIT + 1, 0, 32).steps(3, &[Load, Lds, Taken]).after(800).step(3, Wait);
    tracer.after(198).end(3).after(490).end_on(UNIT + 1, 0);
    captured(Gfx11, SOURCE, &tracer)
}

fn listing(profile: Profile, format: ListingFormat) -> String {
    let object = profile.program().objects()[0].clone();
    Listing { format, annotators: vec![Box::new(profile)] }.render(object.into()).unwrap()
}

fn summary(profile: &Profile, format: ListingFormat) -> String {
    let mut text = Vec::new();
    Summary { format, top: 2, chosen: None }.write(profile, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_listing_has_the_figures_in_its_margin() {
    let text = listing(waiting(), ListingFormat::Text);
    assert!(text.contains("loaded at 0x7ae3f0195000"), "{text}");
    assert!(text.contains(";  hits stall latency  share\n"), "{text}");
    assert!(text.contains("\n/*    1   799     800  80.0% */\ts_waitcnt vmcnt(0)"), "{text}");
    assert!(text.contains("\n                               \tglobal_load_b32 v3"), "{text}");
}

#[test]
fn json_has_the_figures_of_every_instruction() {
    let lines = json_lines(&listing(waiting(), ListingFormat::Json));
    let figures: Vec<_> = lines.iter().map(|line| json!([line["hits"], line["stall"], line["latency"]])).collect();
    assert_eq!(json!(figures), json!([[1, 0, 1], [1, 0, 1], [1, 0, 1], [0, 0, 0], [1, 799, 800], [1, 0, 197]]));
}

#[test]
fn the_summary_names_the_executed_loads_that_a_hot_wait_waits_for() {
    let expected = "\
Shaders, by the lifetime of their traced waves
   SHARE  TRACED CYCLES  TRACED WAVES  ALL CYCLES  ALL WAVES  NAME
  100.0%           1010             1        2510          2  _amdgpu_cs_main

Hottest instructions of _amdgpu_cs_main, in cycles
  SHARE  LATENCY  STALL  HITS  ADDRESS  INSTRUCTION
  80.0%      800    799     1     0x1c  s_waitcnt vmcnt(0)
                                          waits for 0x0  global_load_b32 v1, v0, s[0:1]
  19.7%      197      0     1     0x20  s_endpgm

Accounted for
  waves         1 of 1 traced, from start to end; 2 ran in all
  instructions  5 of 5 (100.0%)
  cycles        1000 of 1000 (100.0%)
";
    assert_eq!(summary(&waiting(), ListingFormat::Text), expected);
    let lines = json_lines(&summary(&waiting(), ListingFormat::Json));
    assert_eq!(lines[1]["waits_for"], json!([{"address": 0, "text": "global_load_b32 v1, v0, s[0:1]"}]));
    assert_eq!((&lines[3]["kind"], &lines[3]["latency"]), (&json!("coverage"), &json!(1000)));
}

#[test]
fn a_capture_without_instruction_tokens_says_how_to_record_them() {
    let mut tracer = dispatched(Gfx11);
    tracer.start(0).after(70).end(0);
    let profile = captured(Gfx11, SOURCE, &tracer);
    assert!(profile.caveats()[0].contains("RADV_THREAD_TRACE_INSTRUCTION_TIMING"));
    assert!(summary(&profile, ListingFormat::Text).contains("70          1  _amdgpu_cs_main"));
}

#[test]
fn the_timeline_has_each_wave_with_its_long_waits_inside() {
    let mut text = Vec::new();
    waiting().write_timeline(&mut text).unwrap();
    let timeline: Value = serde_json::from_slice(&text).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    let thread =
        |slice: &Value| &events.iter().find(|it| it["ph"] == "M" && it["tid"] == slice["tid"]).unwrap()["args"]["name"];
    let slices = events.iter().filter(|event| event["ph"] == "X");
    let slices: Vec<_> = slices.map(|slice| json!([thread(slice), slice["name"], slice["ts"], slice["dur"]])).collect();
    let (traced, other) = ("array 0 unit 02 SIMD 1 slot 03", "array 0 unit 03 SIMD 1 slot 00");
    let expected = json!([
        [other, "_amdgpu_cs_main", 1.0, 1.5],
        [traced, "s_waitcnt vmcnt(0)", 1.013, 0.799],
        [traced, "s_endpgm", 1.813, 0.197],
        [traced, "_amdgpu_cs_main", 1.0, 1.01],
    ]);
    assert_eq!(json!(slices), expected);
}
