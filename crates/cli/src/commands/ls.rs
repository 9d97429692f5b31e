//! `wavelens ls`

use wavelens::inventory::{Filter, Inventory, Order, Rows};
use wavelens::listing::ListingFormat;
use wavelens::{Output, Result};

use crate::Exit;
use crate::arguments::{CodeArguments, LaunchArguments};
use crate::terminal::{self, Colour};

/// List every kernel with its target, size, resources and occupancy
#[derive(clap::Args)]
pub struct Ls {
    #[command(flatten)]
    code: CodeArguments,
    #[command(flatten)]
    launch: LaunchArguments,
    /// Also list the functions that kernels call
    #[arg(long, group = "rows")]
    functions: bool,
    /// List each loop, with its mix, its spills and reloads, and the least cycles that it needs
    #[arg(long, group = "rows")]
    loops: bool,
    /// List who calls whom
    #[arg(long, group = "rows")]
    calls: bool,
    #[arg(long, value_enum, default_value_t = Format::Text, help = "The form of the list")]
    format: Format,
    /// Sort by a figure, the worst first: occupancy, vgprs, agprs, sgprs, lds, scratch, spills, size…
    #[arg(short, long, value_name = "FIGURE")]
    sort: Option<Order>,
    /// Sort the best first
    #[arg(short, long, requires = "sort")]
    reverse: bool,
    /// Only the kernels that meet each condition, such as 'occupancy<4', 'lds>=32k', spills or limit=vgprs
    #[arg(short = 'w', long = "where", alias = "filter", value_name = "CONDITION", value_delimiter = ',')]
    filters: Vec<Filter>,
    /// Show names as the symbol table has them
    #[arg(long)]
    mangled: bool,
    /// Show long C++ names in full
    #[arg(long, conflicts_with = "mangled")]
    full_names: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A table
    Text,
    /// JSON Lines, one for each row
    Json,
}

impl Ls {
    pub fn run(self) -> Result<Exit> {
        let format = match self.format {
            Format::Text => ListingFormat::Text,
            Format::Json => ListingFormat::Json,
        };
        let code = self.code.open(self.launch.add_to(self.code.options()))?;
        let asked = [(self.functions, Rows::Functions), (self.loops, Rows::Loops), (self.calls, Rows::Calls)];
        let rows = asked.into_iter().find(|&(is_asked, _)| is_asked).map_or(Rows::Kernels, |(_, rows)| rows);
        let Ls { mangled, full_names, filters, sort: order, reverse, .. } = self;
        let inventory = Inventory { format, rows, mangled, full_names, file_column: None, filters, order, reverse };
        terminal::deliver(Output::stdout(), Colour::Never, self.code.jobs, |destination| {
            code.list_kernels(inventory, destination)
        })
    }
}
