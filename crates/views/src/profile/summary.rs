//! Where the time went: the report of `wavelens profile`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde_json::json;
use wavelens_analysis::check;
use wavelens_analysis::flow::Graph;
use wavelens_base::{Result, json};
use wavelens_object::select::Selection;
use wavelens_trace::{Coverage, Figures, Profile, ShaderId, ShaderTime, Site, percent};

use crate::listing::ListingFormat;

/// How many of a wait's loads the text names.
const LOADS_SHOWN: usize = 8;

/// How to sum up a profile.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Tables, or one JSON object on a line for each of their rows.
    pub format: ListingFormat,
    /// The most shaders, and the most instructions, that it shows.
    pub top: usize,
    /// If given, only these functions are shown. Shares are still of the whole.
    pub chosen: Option<Vec<Selection>>,
}

/// One of the hottest instructions.
struct Hot {
    site: Site,
    figures: Figures,
    /// The executed memory instructions that it waits for.
    awaited: Vec<Site>,
}

impl Summary {
    /// Writes the shaders by time, the hottest instructions with the loads that they wait for, and the coverage.
    pub fn write(&self, profile: &Profile, mut out: impl Write) -> Result<()> {
        let program = profile.program();
        let is_shown = |shader: ShaderId| {
            let holds = |selection: &Selection| {
                program.index_of(&selection.object) == Some(shader.object)
                    && selection.chosen.as_ref().is_none_or(|chosen| chosen.binary_search(&shader.function).is_ok())
            };
            self.chosen.as_ref().is_none_or(|selections| selections.iter().any(holds))
        };
        let shaders: Vec<_> =
            profile.shaders().iter().copied().filter(|&(it, _)| is_shown(it)).take(self.top).collect();
        let mut instructions = profile.instructions().to_vec();
        instructions.sort_by_key(|&(_, figures)| Reverse(figures.latency));
        let hottest = instructions
            .into_iter()
            .filter(|&(site, figures)| figures.latency > 0 && is_shown(program.function_at(site)));
        let mut waits = FxHashMap::default();
        let hot = |(site, figures): (Site, Figures)| {
            let shader = program.function_at(site);
            let waits = waits.entry(shader).or_insert_with(|| awaited_in(profile, shader));
            Hot { site, figures, awaited: waits.remove(&site).unwrap_or_default() }
        };
        let hottest: Vec<_> = hottest.take(self.top).map(hot).collect();
        match self.format {
            ListingFormat::Text => write_text(profile, &shaders, &hottest, &mut out)?,
            ListingFormat::Json => write_json(profile, &shaders, &hottest, &mut out)?,
        }
        Ok(out.flush()?)
    }
}

/// For each wait of a function, the memory instructions that it retires and that some traced wave executed.
fn awaited_in(profile: &Profile, shader: ShaderId) -> FxHashMap<Site, Vec<Site>> {
    let function = profile.program().function(shader);
    if function.check_size("analysed").is_err() {
        return FxHashMap::default();
    }
    let graph = Graph::of(function);
    let site = |index| Site { object: shader.object, section: function.section, address: graph.address(index) };
    let awaited = |wait: &check::Wait| {
        let executed = wait.retired.iter().map(|it| site(it.instruction)).filter(|&load| profile.at(load).hits > 0);
        Vec::from_iter(BTreeSet::from_iter(executed))
    };
    check::waits(&graph).iter().map(|wait| (site(wait.instruction), awaited(wait))).collect()
}

fn text_at(profile: &Profile, site: Site) -> String {
    profile.program().instruction(site).map(|instruction| instruction.to_string()).unwrap_or_default()
}

fn write_text(
    profile: &Profile,
    shaders: &[(ShaderId, ShaderTime)],
    hottest: &[Hot],
    out: &mut impl Write,
) -> io::Result<()> {
    let (program, coverage) = (profile.program(), profile.coverage());
    if !shaders.is_empty() {
        let is_traced = coverage.traced_waves > 0;
        let weight = |time: &ShaderTime| if is_traced { time.traced_cycles } else { time.cycles };
        let total = profile.shaders().iter().map(|(_, time)| weight(time)).fold(0, u64::saturating_add);
        let rows = shaders.iter().map(|(shader, time)| {
            let [a, b, c, d] =
                [time.traced_cycles, time.traced_waves, time.cycles, time.waves].map(|it| it.to_string());
            [format!("{:.1}%", percent(weight(time), total)), a, b, c, d, program.name(*shader)]
        });
        writeln!(out, "Shaders, by the lifetime of their {}waves", if is_traced { "traced " } else { "" })?;
        table(["SHARE", "TRACED CYCLES", "TRACED WAVES", "ALL CYCLES", "ALL WAVES", "NAME"], rows, out)?;
    }
    if !hottest.is_empty() {
        let is_one_function =
            hottest.iter().all(|hot| program.function_at(hot.site) == program.function_at(hottest[0].site));
        let only = if is_one_function {
            format!(" of {}", program.name(program.function_at(hottest[0].site)))
        } else {
            String::new()
        };
        let rows = hottest.iter().flat_map(|&Hot { site, figures, ref awaited }| {
            let share = format!("{:.1}%", percent(figures.latency, coverage.charged.latency));
            let [latency, stall, hits] = [figures.latency, figures.stall, figures.hits].map(|it| it.to_string());
            let place = if is_one_function {
                String::new()
            } else {
                format!("  in {}", program.name(program.function_at(site)))
            };
            let row = [share, latency, stall, hits, format!("{:#x}", site.address), text_at(profile, site) + &place];
            let loads = awaited
                .iter()
                .take(LOADS_SHOWN)
                .map(|&load| format!("  waits for {:#x}  {}", load.address, text_at(profile, load)));
            let more = (awaited.len() > LOADS_SHOWN).then(|| format!("  and {} more", awaited.len() - LOADS_SHOWN));
            let below = loads
                .chain(more)
                .map(|line| std::array::from_fn(|column| if column == 5 { line.clone() } else { String::new() }));
            std::iter::once(row).chain(below)
        });
        writeln!(out, "Hottest instructions{only}, in cycles")?;
        table(["SHARE", "LATENCY", "STALL", "HITS", "ADDRESS", "INSTRUCTION"], rows, out)?;
    }
    let Coverage { waves, traced_waves, followed_waves, charged, left_out, .. } = coverage;
    writeln!(out, "Accounted for")?;
    if traced_waves == 0 {
        return writeln!(out, "  waves         {waves}, with no instruction tokens");
    }
    writeln!(out, "  waves         {followed_waves} of {traced_waves} traced, from start to end; {waves} ran in all")?;
    for (what, charged, left_out) in
        [("instructions", charged.hits, left_out.hits), ("cycles", charged.latency, left_out.latency)]
    {
        let all = charged.saturating_add(left_out);
        // Rounded down, so that 100% means all.
        writeln!(out, "  {what:13} {charged} of {all} ({:.1}%)", (10.0 * percent(charged, all)).floor() / 10.0)?;
    }
    profile.caveats().iter().try_for_each(|caveat| writeln!(out, "  {caveat}"))
}

/// The last column is aligned to the left, and the others to the right.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut impl Write,
) -> io::Result<()> {
    let rows: Vec<_> = std::iter::once(headings.map(String::from)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &rows {
        row[..N - 1].iter().zip(widths).try_for_each(|(cell, width)| write!(out, "  {cell:>width$}"))?;
        writeln!(out, "  {}", row[N - 1])?;
    }
    writeln!(out)
}

fn write_json(
    profile: &Profile,
    shaders: &[(ShaderId, ShaderTime)],
    hottest: &[Hot],
    out: &mut impl Write,
) -> io::Result<()> {
    let program = profile.program();
    let names = |shader: ShaderId| {
        (String::from_utf8_lossy(&program.function(shader).name), program.objects()[shader.object].origin().to_string())
    };
    for &(shader, ShaderTime { waves, cycles, traced_waves, traced_cycles }) in shaders {
        let (function, object) = names(shader);
        let line = json!({"kind": "shader", "function": function, "object": object, "waves": waves, "cycles": cycles,
            "traced_waves": traced_waves, "traced_cycles": traced_cycles});
        writeln!(out, "{}", json::line(&line))?;
    }
    for &Hot { site, figures: Figures { hits, stall, latency }, ref awaited } in hottest {
        let (function, object) = names(program.function_at(site));
        let loads: Vec<_> =
            awaited.iter().map(|&load| json!({"address": load.address, "text": text_at(profile, load)})).collect();
        let line = json!({"kind": "instruction", "function": function, "object": object, "address": site.address,
            "text": text_at(profile, site), "hits": hits, "stall": stall, "latency": latency, "waits_for": loads});
        writeln!(out, "{}", json::line(&line))?;
    }
    for (problem, waves) in profile.problems() {
        let message = problem.describe(program, *waves);
        let line = json!({"kind": "problem", "problem": problem.name(), "waves": waves, "message": message});
        writeln!(out, "{}", json::line(&line))?;
    }
    let Coverage { waves, traced_waves, followed_waves, charged, left_out, losses } = profile.coverage();
    let line = json!({"kind": "coverage", "waves": waves, "traced_waves": traced_waves, "followed_waves": followed_waves,
        "hits": charged.hits, "latency": charged.latency, "left_out_hits": left_out.hits,
        "left_out_latency": left_out.latency, "losses": losses});
    writeln!(out, "{line}")
}
