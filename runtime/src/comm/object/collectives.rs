//! The collectives on objects. Each moves bytes by the collective for blocks of any lengths.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::{ObjectBytes, ObjectCall, unwrap};
use crate::buffer::{SliceMut, filled_vec};
use crate::check::Call;
use crate::error::error;
use crate::{Comm, Counts, Reducible, Result};

/// What a broadcast sends first. A short object needs no second step.
#[derive(Clone, Copy, Reducible)]
#[repr(C)]
struct ObjectStart {
    len: usize,
    bytes: [ObjectBytes; START_BYTES],
}

const START_BYTES: usize = 240;

fn decode_all<T: DeserializeOwned>(
    call: &ObjectCall<'_>,
    (bytes, counts): (Vec<ObjectBytes>, Counts),
) -> Result<Vec<T>> {
    let bytes = unwrap(bytes);
    counts.ranges().enumerate().map(|(from, range)| call.decode(&bytes[range], from)).collect()
}

impl Comm {
    /// Gives every rank the object of `root`, which passes `Some`. What the others pass is ignored. It needs
    /// the `serde` feature.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let settings = (world.rank() == 0).then(|| String::from("tolerance = 1e-9"));
    ///     assert_eq!(world.broadcast_object(settings, 0)?, "tolerance = 1e-9");
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// In every collective on objects, a rank whose object is missing or [can't be
    /// sent](crate::Messenger::send_object) gets [`InvalidArgument`](crate::Error::InvalidArgument). A rank
    /// that expects that object, or gets one of another type, gets
    /// [`WrongMessage`](crate::Error::WrongMessage). No rank is left waiting, and the job can go on.
    #[track_caller]
    pub fn broadcast_object<T: Serialize + DeserializeOwned>(
        &self,
        value: Option<T>,
        root: usize,
    ) -> Result<T> {
        let (object, call) = ObjectCall::of::<T>("broadcast_object");
        let is_root = self.rank() == root;
        let missing = || error!(InvalidArgument, "{object}: the root passed `None`");
        let (mut bytes, _, encoded) =
            object.encode_all(is_root.then(|| value.as_ref().ok_or_else(missing)));

        let mut start = [ObjectStart { len: bytes.len(), bytes: [ObjectBytes(0); START_BYTES] }];
        start[0].bytes.iter_mut().zip(&bytes).for_each(|(to, from)| *to = *from);
        let first_step = Call::moving::<ObjectStart>(object.name);
        self.broadcast_erased(first_step, SliceMut::new(&mut start), root)?;
        let [start] = start;
        match (start.bytes.get(..start.len), is_root) {
            (Some(_), true) => {}
            (Some(whole), false) => bytes.extend(whole),
            (None, true) => self.broadcast_erased(call, SliceMut::new(&mut bytes), root)?,
            (None, false) => {
                bytes =
                    filled_vec(&call, start.len, |room| self.broadcast_erased(call, room, root))?
            }
        }
        encoded?;
        value.filter(|_| is_root).map_or_else(|| object.decode(&unwrap(bytes), root), Ok)
    }

    /// Gives the root every rank's object in rank order, and the other ranks `None`. It fails as
    /// [`broadcast_object`](Self::broadcast_object) does.
    #[track_caller]
    pub fn gather_object<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        root: usize,
    ) -> Result<Option<Vec<T>>> {
        let object = ObjectCall::of::<T>("gather_object").0;
        let (bytes, _, encoded) = object.encode_all([Ok(value)]);
        let all = self.gatherv_inferred_as(object.name, &bytes, root)?;
        encoded.and_then(|()| all.map(|all| decode_all(&object, all)).transpose())
    }

    /// Gives every rank every rank's object, in rank order. It fails as
    /// [`broadcast_object`](Self::broadcast_object) does.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     assert_eq!(world.allgather_object(&"ha".repeat(world.rank()))?, ["", "ha", "haha"]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn allgather_object<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Vec<T>> {
        let object = ObjectCall::of::<T>("allgather_object").0;
        let (bytes, _, encoded) = object.encode_all([Ok(value)]);
        let all = self.allgatherv_inferred_as(object.name, &bytes)?;
        encoded.and_then(|()| decode_all(&object, all))
    }

    /// Gives each rank its one of the root's `values`. The other ranks' are ignored, and may be empty. It
    /// fails as [`broadcast_object`](Self::broadcast_object) does.
    #[track_caller]
    pub fn scatter_object<T: Serialize + DeserializeOwned>(
        &self,
        values: &[T],
        root: usize,
    ) -> Result<T> {
        let object = ObjectCall::of::<T>("scatter_object").0;
        let sent = if self.rank() == root { self.size() } else { 0 };
        let (bytes, counts, encoded) =
            object.encode_all(self.for_each_rank(&object, values).take(sent));
        let own = self.scatterv_inferred_as(object.name, &bytes, &counts, root)?;
        encoded.and_then(|()| object.decode(&unwrap(own), root))
    }

    /// Sends `values[j]` to rank `j`, and gives the object from each rank. It fails as
    /// [`broadcast_object`](Self::broadcast_object) does.
    #[track_caller]
    pub fn alltoall_object<T: Serialize + DeserializeOwned>(&self, values: &[T]) -> Result<Vec<T>> {
        let object = ObjectCall::of::<T>("alltoall_object").0;
        let (bytes, counts, encoded) = object.encode_all(self.for_each_rank(&object, values));
        let all = self.alltoallv_inferred_as(object.name, &bytes, &counts)?;
        encoded.and_then(|()| decode_all(&object, all))
    }

    /// As [`sparse_exchange`](Self::sparse_exchange), with one object in each message. It fails as
    /// [`broadcast_object`](Self::broadcast_object) does.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let leaving = vec![format!("from {}", world.rank())];
    ///     let arrived = world.sparse_exchange_object([(world.rank() / 2, &leaving)])?;
    ///     if world.rank() == 1 {
    ///         assert_eq!(arrived, [(2, vec!["from 2".into()]), (3, vec!["from 3".into()])]);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn sparse_exchange_object<'a, T: Serialize + DeserializeOwned + 'a>(
        &self,
        messages: impl IntoIterator<Item = (usize, &'a T)>,
    ) -> Result<Vec<(usize, T)>> {
        let (object, call) = ObjectCall::of::<T>("sparse_exchange_object");
        let (ranks, values): (Vec<_>, Vec<_>) = messages.into_iter().unzip();
        let (bytes, counts, encoded) = object.encode_all(values.into_iter().map(Ok));
        let messages = ranks.into_iter().zip(counts.ranges().map(|range| &bytes[range]));
        let received = self.sparse_exchange_as(call, messages.collect())?;
        encoded?;
        let decode = |(from, bytes)| Ok((from, object.decode(&unwrap(bytes), from)?));
        received.into_iter().map(decode).collect()
    }

    /// The values, or an error for each rank if there is not one value for each.
    fn for_each_rank<'a, T>(
        &self,
        call: &ObjectCall<'_>,
        values: &'a [T],
    ) -> impl Iterator<Item = Result<&'a T>> {
        let (len, size) = (values.len(), self.size());
        (0..size).map(move |rank| {
            let wrong =
                || error!(InvalidArgument, "{call}: there are {len} objects for {size} ranks");
            values.get(rank).filter(|_| len == size).ok_or_else(wrong)
        })
    }
}
