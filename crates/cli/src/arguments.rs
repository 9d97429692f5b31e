//! Flags that several commands share.

use wavelens::Options;
use wavelens::isa::{Target, Wave};

/// `-t` and `--wave`.
#[derive(clap::Args)]
pub struct TargetArguments {
    /// The processor, such as gfx1100, gfx90a:xnack+ or navi21: selects among a file's targets, and says what raw bytes
    /// and text are
    #[arg(short, long)]
    pub target: Option<Target>,
    /// The wave size [default: each kernel's own, else the target's]
    #[arg(long, value_name = "32|64", value_parser = wave)]
    pub wave: Option<Wave>,
}

impl TargetArguments {
    pub fn options(&self) -> Options {
        Options { target: self.target, wave: self.wave }
    }
}

fn wave(lanes: &str) -> Result<Wave, &'static str> {
    lanes.parse().ok().and_then(Wave::from_lanes).ok_or("a wave has 32 or 64 lanes")
}
