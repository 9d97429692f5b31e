//! MIOpen's databases of kernels, `.kdb` and `.ukdb`: SQLite, with a row for each code object, compressed with bzip2.

use bytes::Bytes;
use md5::{Digest, Md5};
use rusqlite::{Connection, MAIN_DB, OptionalExtension, Row};
use wavelens_base::{Error, Result, limits};

use super::{Contents, Home, Origin, Part, Piece, unpack};

/// A view, a virtual table or a computed column would run a program that the file holds.
const IS_PLAIN_TABLE: &str = "SELECT
    EXISTS (SELECT * FROM sqlite_master WHERE name = 'kern_db' AND type = 'table' AND rootpage > 0)
    AND NOT EXISTS (SELECT * FROM pragma_table_xinfo('kern_db') WHERE hidden OR name LIKE 'rowid')";

const NEXT_ROW: &str = "SELECT rowid, kernel_name, kernel_blob, kernel_hash, uncompressed_size FROM kern_db
    WHERE rowid > ?1 ORDER BY rowid LIMIT 1";

/// Whether `bytes` start an SQLite file whose first page, which lists the tables, names MIOpen's or is not all there.
pub(super) fn is_database(bytes: &[u8]) -> bool {
    let Some(&[high, low, ..]) = bytes.strip_prefix(b"SQLite format 3\0") else { return false };
    let page_size = match u16::from_be_bytes([high, low]) {
        1 => 1 << 16,
        size => size.into(),
    };
    bytes.get(..page_size).is_none_or(|page| memchr::memmem::find(page, b"kern_db").is_some())
}

pub(super) fn rows(file: &Piece) -> Result<Contents> {
    let rows = Rows {
        database: Database::open(file.bytes.clone())?,
        origin: file.origin.clone(),
        last: Some(i64::MIN),
        unpacked: 0,
    };
    Ok(Box::new(unmerged_log(file).map(Err).into_iter().chain(rows)))
}

/// MIOpen's cache keeps its newest rows in a log beside it, until the last program that uses it ends.
fn unmerged_log(file: &Piece) -> Option<Error> {
    let Home::Disk { path, .. } = &file.home else { return None };
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    std::fs::metadata(&log).ok().filter(|log| log.len() > 0)?;
    let cause = format_args!(
        "its newest kernels are still in {}, and are not read; end the programs that use it, or run \
        `PRAGMA wal_checkpoint(TRUNCATE)` on it with `sqlite3`",
        log.display()
    );
    Some(Error::unsupported(cause).in_file(&file.origin))
}

/// SQLite, reading bytes where they lie.
struct Database {
    // Declared first, so that it is closed before the bytes go.
    connection: Connection,
    _bytes: Bytes,
}

impl Database {
    fn open(mut bytes: Bytes) -> Result<Database> {
        // These two bytes say that it keeps a log, and SQLite opens no such database from memory.
        if bytes.get(18..20) == Some(&[2, 2]) {
            limits::afford(bytes.len() as u64)?;
            bytes = [&bytes[..18], &[1, 1], &bytes[20..]].concat().into();
        }
        let mut connection = Connection::open_in_memory().map_err(damage)?;
        // SAFETY: only SQLite, in C, keeps this slice, and only reads it. The bytes never move, and outlive the
        // connection, here and in the struct.
        #[allow(unsafe_code)]
        let lasting: &'static [u8] = unsafe { std::slice::from_raw_parts(bytes.as_ptr(), bytes.len()) };
        connection.deserialize_bytes(MAIN_DB, lasting).map_err(damage)?;
        connection.execute_batch("PRAGMA cell_size_check = ON").map_err(damage)?;
        if !connection.query_row(IS_PLAIN_TABLE, [], |row| row.get(0)).map_err(damage)? {
            return Err(Error::unsupported("the database has no table `kern_db` as MIOpen writes it"));
        }
        Ok(Database { connection, _bytes: bytes })
    }
}

fn damage(cause: impl std::fmt::Display) -> Error {
    Error::damaged(format_args!("the database is cut short or damaged: {cause}"))
}

struct Kernel {
    id: i64,
    name: String,
    blob: Bytes,
    /// The MD5 of the code object, in hex.
    hash: String,
    /// 0 if the blob is not compressed.
    size: u64,
}

impl Kernel {
    fn of(row: &Row) -> rusqlite::Result<Kernel> {
        let bytes = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_bytes()?);
        Ok(Kernel {
            id: row.get(0)?,
            name: String::from_utf8_lossy(bytes(1)?).into(),
            blob: Bytes::copy_from_slice(bytes(2)?),
            hash: row.get(3)?,
            size: row.get::<_, i64>(4)?.cast_unsigned(),
        })
    }

    fn unpack(&self) -> Result<Bytes> {
        let bytes = match self.size {
            0 => self.blob.clone(),
            size => unpack::all(bzip2::bufread::BzDecoder::new(&self.blob[..]), size, self.blob.len())?,
        };
        if format!("{:x}", Md5::digest(&bytes)) != self.hash {
            return Err(Error::damaged("its bytes do not have the MD5 that the database states"));
        }
        Ok(bytes)
    }
}

struct Rows {
    database: Database,
    origin: Origin,
    /// The ID of the row before; `None` after a fault of the whole database.
    last: Option<i64>,
    unpacked: u64,
}

impl Rows {
    fn next_kernel(&mut self) -> Result<Option<Kernel>> {
        let Some(last) = self.last.take() else { return Ok(None) };
        let row = self.database.connection.query_row(NEXT_ROW, [last], Kernel::of);
        let Some(kernel) = row.optional().map_err(damage)? else { return Ok(None) };
        if kernel.id <= last {
            return Err(damage("its rows are out of order"));
        }
        self.unpacked += kernel.size.min(limits::UNPACKED_OBJECT_BYTES.most).max(kernel.blob.len() as u64);
        limits::PACKAGE_BYTES.check(self.unpacked)?;
        self.last = Some(kernel.id);
        Ok(Some(kernel))
    }
}

impl Iterator for Rows {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Result<Piece>> {
        let kernel = self.next_kernel().map_err(|error| error.in_file(&self.origin)).transpose()?;
        Some(kernel.and_then(|kernel| {
            // One source is built with many sets of options, so its name alone does not tell rows apart.
            let part = Part::Packed(format!("{}#{}", kernel.name, kernel.id));
            let origin = self.origin.then(part, 0..kernel.blob.len() as u64);
            let bytes = kernel.unpack().map_err(|error| error.in_file(&origin))?;
            Ok(Piece::new(origin, bytes))
        }))
    }
}
