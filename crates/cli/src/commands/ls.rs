//! `wavelens ls`

use wavelens::inventory::{Filter, Inventory, Order};
use wavelens::listing::ListingFormat;
use wavelens::{Output, Result};

use crate::Exit;
use crate::arguments::CodeArguments;
use crate::terminal::{self, Colour};

/// List every kernel with its target, size, resources and occupancy
#[derive(clap::Args)]
pub struct Ls {
    #[command(flatten)]
    code: CodeArguments,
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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A table
    Text,
    /// JSON Lines, one for each kernel
    Json,
}

impl Ls {
    pub fn run(self) -> Result<Exit> {
        let format = match self.format {
            Format::Text => ListingFormat::Text,
            Format::Json => ListingFormat::Json,
        };
        let code = self.code.open(self.code.options())?;
        let Ls { mangled, filters, sort: order, reverse, .. } = self;
        let inventory = Inventory { format, mangled, file_column: None, filters, order, reverse };
        terminal::deliver(Output::stdout(), Colour::Never, self.code.jobs, |destination| {
            code.list_kernels(inventory, destination)
        })
    }
}
