//! Decides which function or data of the new build each of the old one became.

use std::collections::VecDeque;
use std::hash::Hash;

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_base::{Result, parallel};
use wavelens_isa::{Target, Wave};
use wavelens_object::CodeObject;
use wavelens_object::select::Pattern;

use super::{Change, Code, Comparison, Data, DataChange, Version};

/// The code objects that only the old build has, those that only the new one has, and those in both byte for byte.
pub(super) type Objects = [Vec<CodeObject>; 3];

pub(super) fn objects(old: &[CodeObject], new: &[CodeObject]) -> Objects {
    let mut objects = Pairing::new([old, new]);
    objects.join_by(|objects| objects.iter().map(|it| (it.target(), Content(it.bytes().clone()))).collect());
    let [old_only, new_only] =
        [0, 1].map(|side| objects.single(side).map(|at| objects.items[side][at].clone()).collect());
    [old_only, new_only, objects.partners[1].iter().flatten().map(|&at| old[at].clone()).collect()]
}

/// What must be equal of the objects that hold two partners: the target, unless the builds are one for each of two.
fn home([old, new, shared]: &Objects) -> impl Fn(&CodeObject) -> Option<Target> + Sync + use<> {
    let [old, new] = [old, new].map(|objects| FxHashSet::from_iter(objects.iter().map(any_wave)));
    let has_one_processor =
        |targets: &FxHashSet<Target>| FxHashSet::from_iter(targets.iter().map(|it| it.processor)).len() == 1;
    let is_across = shared.is_empty() && old.is_disjoint(&new) && has_one_processor(&old) && has_one_processor(&new);
    move |object| (!is_across).then(|| any_wave(object))
}

pub(super) fn changed_data(groups @ [old, new, _]: &Objects, how: &Comparison) -> Vec<DataChange> {
    let home = home(groups);
    let [old, new] = [old, new].map(|all| parallel::map(all, how.threads, |_: &mut (), it| Data::all_in(it)).concat());
    let mut data = Pairing::new([&old, &new]);
    let identity = |data: &Data| (home(&data.object), data.name.clone());
    data.join_by(|all| all.iter().map(|&data| (identity(data), &data.content)).collect());
    data.join_by(|all| all.iter().map(|&data| identity(data)).collect());
    let differ = |(old, new): &(Option<&Data>, Option<&Data>)| old.map(|it| &it.content) != new.map(|it| &it.content);
    data.pairs().filter(differ).map(|(old, new)| DataChange { old: old.cloned(), new: new.cloned() }).collect()
}

/// The pairs that may differ, and how many functions lie in code objects that are the same byte for byte.
pub(super) fn functions(groups: &Objects, how: &Comparison) -> Result<(Vec<Change>, usize)> {
    let home = home(groups);
    let identity = |version: &Version| (home(&version.object), version.function().name.clone());
    let versions = |object: &CodeObject| {
        let object = object.clone();
        (0..object.functions().len()).map(move |index| Version { object: object.clone(), index })
    };
    for group in &groups[..2] {
        let checks = parallel::map(group, how.threads, |_: &mut (), object| object.check_metadata());
        checks.into_iter().collect::<Result<()>>()?;
    }
    let mut groups = groups.each_ref().map(|objects| {
        let each = parallel::map(objects, how.threads, |_: &mut (), object| versions(object).collect::<Vec<_>>());
        each.into_iter().flatten().collect::<Vec<_>>()
    });
    if let Some(pattern) = &how.kernel {
        keep_best_fits(&mut groups, pattern, how)?;
    }
    let [old, new, shared] = groups;

    let mut functions = Pairing::new([&old, &new]);
    let mut counts = FxHashMap::<_, [usize; 2]>::default();
    for (side, versions) in functions.items.iter().enumerate() {
        versions.iter().for_each(|version| counts.entry(identity(version)).or_default()[side] += 1);
    }
    // Where a name repeats: first equal bytes, then code that is equal but for its addresses, then the files' order.
    let has_choice = |version: &Version| counts[&identity(version)].iter().product::<usize>() > 1;
    functions.join_by(|versions| {
        let code = |version| has_choice(version).then(|| Content(Version::function(version).code.clone()));
        versions.iter().map(|&version| (identity(version), code(version))).collect()
    });
    functions.join_by(|versions| {
        parallel::map(versions, how.threads, |_: &mut (), &version| {
            let code = || Code::of(version, how.strictness(), version.object.target().processor);
            (identity(version), has_choice(version).then(|| code().fingerprint()))
        })
    });
    functions.join_by(|versions| versions.iter().map(|&version| identity(version)).collect());

    let change = |(old, new): (Option<&Version>, Option<&Version>)| Change {
        old: old.cloned(),
        new: new.cloned(),
        strictness: how.strictness(),
    };
    Ok((functions.pairs().map(change).collect(), shared.len()))
}

pub(super) fn any_wave(object: &CodeObject) -> Target {
    Target { wave: Wave::W64, ..object.target() }
}

fn keep_best_fits(groups: &mut [Vec<Version>; 3], pattern: &Pattern, how: &Comparison) -> Result<()> {
    let fits = groups.each_ref().map(|versions| {
        parallel::map(versions, how.threads, |demangler, version| pattern.fits(&version.function().name, demangler))
    });
    let (is_best, unfitted) = pattern.choose(fits.iter().flatten().collect());
    unfitted.into_iter().next().map_or(Ok(()), Err)?;
    for (versions, fits) in groups.iter_mut().zip(&fits) {
        let mut fits = fits.iter();
        versions.retain(|_| fits.next().is_some_and(&is_best));
    }
    Ok(())
}

/// Bytes as a key. Only a sample is hashed, since they are compared in full when hashes agree.
#[derive(PartialEq, Eq)]
struct Content(Bytes);

impl Hash for Content {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_usize(self.0.len());
        self.0.chunks((self.0.len() / 16).max(1024)).for_each(|piece| state.write(&piece[..piece.len().min(1024)]));
    }
}

/// Old and new items, and for each the index of its partner.
struct Pairing<'a, T> {
    items: [&'a [T]; 2],
    partners: [Vec<Option<usize>>; 2],
}

impl<'a, T> Pairing<'a, T> {
    fn new(items: [&'a [T]; 2]) -> Self {
        Pairing { items, partners: items.map(|items| vec![None; items.len()]) }
    }

    fn single(&self, side: usize) -> impl Iterator<Item = usize> {
        (0..self.items[side].len()).filter(move |&at| self.partners[side][at].is_none())
    }

    /// Each new item with its partner, and then the old ones that have none.
    fn pairs(&self) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
        let [old, new] = self.items;
        let kept = new.iter().zip(&self.partners[1]).map(|(new, partner)| (partner.map(|at| &old[at]), Some(new)));
        kept.chain(self.single(0).map(|at| (Some(&old[at]), None)))
    }

    /// Joins items that have no partner yet and whose keys are equal, first with first.
    fn join_by<K: Hash + Eq>(&mut self, keys: impl Fn(&[&'a T]) -> Vec<K>) {
        let [old, new] = [0, 1].map(|side| {
            let (places, items): (Vec<_>, Vec<_>) = self.single(side).map(|at| (at, &self.items[side][at])).unzip();
            keys(&items).into_iter().zip(places)
        });
        let mut waiting = FxHashMap::<K, VecDeque<usize>>::default();
        old.for_each(|(key, at)| waiting.entry(key).or_default().push_back(at));
        for (key, at) in new {
            if let Some(partner) = waiting.get_mut(&key).and_then(VecDeque::pop_front) {
                (self.partners[0][partner], self.partners[1][at]) = (Some(at), Some(partner));
            }
        }
    }
}
