//! Reading sysfs attributes, any of which may be absent, refuse, or hold something odd.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rustix::fs::{self, AtFlags, Mode, OFlags};

use crate::model::{Speed, Unreadable, Width, text};

/// An open folder. Reading relative to it saves the kernel a walk for each file.
pub struct Dir {
    fd: OwnedFd,
    path: PathBuf,
}

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Dir {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { fd: fs::open(path, FOLDER, Mode::empty())?, path: path.to_owned() })
    }

    pub fn dir(&self, name: &str) -> io::Result<Self> {
        let fd = fs::openat(&self.fd, name, FOLDER, Mode::empty())?;
        Ok(Self { fd, path: self.path.join(name) })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        fs::statat(&self.fd, name, AtFlags::empty()).is_ok()
    }

    /// A folder's entries in natural order; none if it cannot be read.
    pub fn list(&self, name: &str) -> Vec<String> {
        self.list_those(name, |_| true)
    }

    pub fn list_those(&self, name: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let entries = fs::openat(&self.fd, name, FOLDER, Mode::empty()).and_then(fs::Dir::new);
        let mut names: Vec<_> = (entries.into_iter().flatten().map_while(Result::ok))
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .filter(|name| !name.starts_with('.') && is_wanted(name))
            .collect();
        names.sort_by(|a, b| text::natural_order(a, b));
        names
    }

    /// The last part of a link's target.
    pub fn link_name(&self, name: &str) -> Option<String> {
        let target = fs::readlinkat(&self.fd, name, Vec::new()).ok()?;
        target.to_string_lossy().trim_end_matches('/').rsplit('/').next().map(str::to_owned)
    }

    /// The folder's path with links resolved, which names the buses above it.
    pub fn real_path(&self) -> PathBuf {
        self.path.canonicalize().unwrap_or_else(|_| self.path.clone())
    }

    /// The kernel gives at most a page, in one read.
    pub fn read_bytes(&self, name: &str) -> io::Result<Vec<u8>> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = fs::openat(&self.fd, name, flags, Mode::empty())?;
        let mut page = [std::mem::MaybeUninit::uninit(); 4096];
        Ok(rustix::io::read(file, &mut page)?.0.to_vec())
    }

    /// An attribute without its line end.
    pub fn read(&self, name: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.read_bytes(name)?)
            .trim_end_matches(['\n', '\r', '\0'])
            .to_owned())
    }

    /// An attribute's value, or the reason that there is none.
    pub fn fact<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, String> {
        match self.read(name) {
            Ok(content) if content.trim().is_empty() => Err("empty".into()),
            Ok(content) => parse(&content).ok_or_else(|| format!("reads '{content:.40}'")),
            Err(error) => Err(reason(&error)),
        }
    }

    pub fn get<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        self.fact(name, parse).ok()
    }
}

pub fn reason(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "absent".into(),
        io::ErrorKind::PermissionDenied => "denied".into(),
        _ => text::cause(error),
    }
}

/// Fills in facts that are not yet known, and notes why any stays unknown.
pub struct Filler<'a> {
    pub dir: &'a Dir,
    pub unreadable: &'a mut Unreadable,
}

impl Filler<'_> {
    pub fn fill<T>(&mut self, fact: &mut Option<T>, file: &str, parse: impl Fn(&str) -> Option<T>) {
        if fact.is_none() {
            match self.dir.fact(file, parse) {
                Ok(value) => *fact = Some(value),
                Err(reason) => {
                    self.unreadable.insert(file.to_owned(), reason);
                }
            }
        }
    }
}

pub fn string(content: &str) -> Option<String> {
    Some(content.to_owned())
}

pub fn parsed<T: FromStr>(content: &str) -> Option<T> {
    content.trim().parse().ok()
}

pub fn number<T: TryFrom<u64>>(content: &str) -> Option<T> {
    text::number(content).ok()
}

/// The number in `4: ACTIVE`.
pub fn code<T: TryFrom<u64>>(content: &str) -> Option<T> {
    number(content.split(':').next()?)
}

/// `400 Gb/sec (4X NDR)`. Old kernels leave out "SDR".
pub fn rate(content: &str) -> Option<(f64, Option<Width>, Option<Speed>)> {
    let (gbps, link) = content.split_once(" Gb/sec")?;
    let gbps = parsed::<f64>(gbps).filter(|gbps| gbps.is_finite() && *gbps >= 0.0)?;
    let link = link.trim().trim_matches(['(', ')']).split_once('X');
    let speed = |name: &str| if name.is_empty() { Some(Speed::SDR) } else { parsed(name) };
    let width = link.and_then(|(lanes, _)| Width::from_lanes(parsed(lanes)?));
    Some((gbps, width, link.and_then(|(_, name)| speed(name))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{prop_assert, proptest};

    use super::{Speed, Width, rate};

    #[test]
    fn rates_in_each_kernel_form() {
        assert_eq!(rate("800 Gb/sec (4X XDR)"), Some((800.0, Some(Width::X4), Some(Speed::XDR))));
        assert_eq!(rate("2.5 Gb/sec (1X)"), Some((2.5, Some(Width::X1), Some(Speed::SDR))));
        assert_eq!(rate("1600 Gb/sec (4X GDR)"), Some((1600.0, Some(Width::X4), None)));
        assert_eq!(rate("NaN Gb/sec (4X)"), None);
        assert_eq!(rate("N/A (no PMA)"), None);
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn a_rate_is_finite_whatever_the_file_holds(content in ".{0,6} Gb/sec.{0,12}") {
            prop_assert!(rate(&content).is_none_or(|(gbps, ..)| gbps.is_finite()));
        }
    }
}
