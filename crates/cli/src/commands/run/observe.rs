//! `wavelens run --counts` and `--step`

use std::iter;
use std::path::PathBuf;

use wavelens::listing::{Listing, ListingFormat};
use wavelens::run::{Counted, Kernel, Launch, StepWriter, WaveId};
use wavelens::{Error, Output, Result};

use super::print;
use crate::terminal::{self, Colour, progress};

#[derive(clap::Args)]
#[command(next_help_heading = "What the run did")]
pub struct ObserveArguments {
    /// Show the instructions with the most bank conflicts, excess memory lines and idle lanes
    #[arg(long)]
    counts: bool,
    /// List the code that ran, with those counts beside each instruction
    #[arg(long)]
    listing: bool,
    /// Write the page of `report` to this file, with those counts as heat
    #[arg(long, value_name = "OUT")]
    page: Option<PathBuf>,
    /// Show each instruction of one wave, with the registers that it changed: a workgroup, and a wave in it [default: 0:0]
    #[arg(long, value_name = "X[,Y[,Z]][:WAVE]", num_args = 0..=1, default_missing_value = "0", value_parser = wave)]
    step: Option<WaveId>,
    /// Show only this lane of the vector registers in each step
    #[arg(long, value_name = "N", requires = "step")]
    lane: Option<u32>,
}

/// Reads `3,1:2`.
fn wave(text: &str) -> Result<WaveId, &'static str> {
    const FORM: &str = "a wave is its workgroup, then its number there, as in 5 or 3,1:2";
    let number = |word: &str| word.trim().parse().map_err(|_| FORM);
    let (axes, wave) = text.split_once(':').unwrap_or((text, "0"));
    let mut workgroup = [0; 3];
    for (axis, word) in axes.split(',').enumerate() {
        *workgroup.get_mut(axis).ok_or(FORM)? = number(word)?;
    }
    Ok(WaveId { workgroup, wave: number(wave)? })
}

impl ObserveArguments {
    /// Whether it writes to standard output.
    pub fn prints(&self) -> bool {
        self.counts || self.listing || self.step.is_some()
    }

    /// Shows the steps and the counts that were asked for. The launch stays as it is.
    pub fn show(&self, kernel: &Kernel, launch: &mut Launch, format: ListingFormat, colour: Colour) -> Result<()> {
        if let Some(wave) = self.step {
            // A bar of progress would land among the steps.
            let progress = launch.progress.take();
            self.show_steps(kernel, launch, wave, format)?;
            launch.progress = progress;
        }
        if self.counts || self.listing || self.page.is_some() {
            let counted = kernel.count(launch);
            progress::finish();
            self.show_counts(&counted?, format, colour)?;
        }
        Ok(())
    }

    fn show_steps(&self, kernel: &Kernel, launch: &Launch, wave: WaveId, format: ListingFormat) -> Result<()> {
        let lanes = kernel.function().target.wave.lanes();
        if let Some(lane) = self.lane.filter(|&lane| lane >= lanes) {
            return Err(Error::usage(format_args!("there is no lane {lane} in a wave of {lanes}")));
        }
        print(|out| {
            let mut writer = StepWriter::new(kernel.build(), format, self.lane.map(|lane| lane as usize), out);
            kernel.follow(launch, wave, |step| writer.write(&step))
        })
    }

    fn show_counts(&self, counted: &Counted, format: ListingFormat, colour: Colour) -> Result<()> {
        if self.listing {
            let listing = Listing { format, annotators: vec![Box::new(counted)] };
            let colour = if format == ListingFormat::Text { colour } else { Colour::Never };
            let selections = iter::once(Ok(counted.selection()));
            terminal::deliver(Output::stdout().outliving_its_reader(), colour, None, |to| {
                listing.write(selections, to)
            })?;
        }
        if let Some(page) = &self.page {
            terminal::deliver(Output::create(page)?, Colour::Never, None, |destination| {
                counted.write_page(destination)
            })?;
        }
        if self.counts {
            print(|out| counted.write(format, out))?;
        }
        Ok(())
    }
}
