//! Tar files, plain or compressed. They have no table, so they are read from front to back.

use std::io::{self, Cursor, Read};

use wavelens_base::{Result, limits};

use super::found::unpack_member;
use super::objects::is_compressed;
use super::unpack::{decompressed, failure};
use super::{Contents, Home, Part, Piece};

const BLOCK: u64 = 512;

pub(super) fn is_tar(bytes: &[u8]) -> bool {
    let mut header = [0; BLOCK as usize];
    decompressed(Cursor::new(bytes)).and_then(|mut stream| stream.read_exact(&mut header)).is_ok()
        && header[257..].starts_with(b"ustar")
}

/// Whether it is compressed, and named as a tar file. Its first bytes, or a damaged stream, may not show a header.
pub(super) fn is_named(path: &str, start: &[u8]) -> bool {
    let path = path.to_ascii_lowercase();
    is_compressed(start) && (path.ends_with(".tgz") || path.rsplit('.').nth(1) == Some("tar"))
}

pub(super) fn members(file: &Piece) -> Result<Contents> {
    let outer = file.origin.steps.iter().filter(|step| matches!(step.part, Part::Zipped(_)));
    limits::ZIP_DEPTH.check(outer.count() as u64 + 1)?;
    let stream = decompressed(Cursor::new(file.bytes.clone())).map_err(failure)?;
    let bytes = file.bytes.clone();
    let home = Home::among(move || paths(&bytes).unwrap_or_default());
    let mut tar = Some(Tar { file: file.clone(), home, stream: stream.take(limits::UNPACKED_BYTES.most + 1) });
    Ok(Box::new(std::iter::from_fn(move || {
        loop {
            match tar.as_mut()?.member() {
                Ok(Some(Ok(None))) => {}
                Ok(Some(member)) => return member.transpose(),
                Ok(None) => return None,
                Err(error) => {
                    let Tar { file, stream, .. } = tar.take()?;
                    let limit = limits::UNPACKED_BYTES.check(limits::UNPACKED_BYTES.most + 1 - stream.limit());
                    return Some(Err(limit.err().unwrap_or_else(|| failure(error)).in_file(&file.origin)));
                }
            }
        }
    })))
}

fn paths(bytes: &[u8]) -> io::Result<Vec<String>> {
    let mut archive = tar::Archive::new(decompressed(Cursor::new(bytes))?.take(limits::UNPACKED_BYTES.most));
    let entries = archive.entries()?.map_while(Result::ok);
    Ok(entries.map(|entry| String::from_utf8_lossy(&entry.path_bytes()).into()).collect())
}

struct Tar {
    file: Piece,
    home: Home,
    stream: io::Take<Box<dyn Read + Send>>,
}

impl Tar {
    /// `None` at the end. An error in a member ends nothing, but one in the stream ends all.
    fn member(&mut self) -> io::Result<Option<Result<Option<Piece>>>> {
        // An archive lends its entries, so each member is read as the first of a new one.
        let mut archive = tar::Archive::new(&mut self.stream);
        let Some(mut entry) = archive.entries()?.next().transpose()? else { return self.finish().map(|()| None) };
        let (path, size) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.size());
        let origin = self.file.origin.then(Part::Zipped(path.clone()), 0..self.file.bytes.len() as u64);
        let kind = entry.header().entry_type();
        let bytes = match kind.is_file() || kind.is_gnu_sparse() {
            true => unpack_member(&path, size, &mut entry, || Ok(())),
            false => Ok(None),
        };
        io::copy(&mut entry, &mut io::sink())?;
        let read = limits::UNPACKED_BYTES.most + 1 - self.stream.limit();
        self.stream.read_exact(&mut [0; BLOCK as usize][..(read.next_multiple_of(BLOCK) - read) as usize])?;
        let piece = |bytes| Piece { home: self.home.clone(), ..Piece::new(origin.clone(), bytes) };
        Ok(Some(bytes.map(|bytes| bytes.map(piece)).map_err(|error| error.in_file(&origin))))
    }

    /// Reads on to the checksum of a compressed stream.
    fn finish(&mut self) -> io::Result<()> {
        match io::copy(&mut self.stream, &mut io::sink()) {
            // bsdtar pads a sound stream with zeros, which are taken for the start of another.
            Err(error) if error.to_string().contains("header") && self.file.bytes.ends_with(&[0; 8]) => Ok(()),
            read => read.map(drop),
        }
    }
}
