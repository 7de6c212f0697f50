//! Sending and receiving one object.

use std::pin::Pin;
use std::task::{Context, Poll};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::codec::{ObjectBytes, ObjectCall, unwrap};
use crate::buffer::Slice;
use crate::comm::send::Mode;
use crate::request::ask_field;
use crate::{Cancellation, Destination, Messenger, Request, Result, Source, Status};
use crate::{Tag, TagPattern, Wait, kind};

/// A send or a receive of an object, in flight. It behaves as a [`Request`] does, and waiting gives the
/// object that was received, or `()`.
#[must_use = "wait for a request to get its result"]
pub struct ObjectRequest<T> {
    request: Request<Vec<ObjectBytes>, kind::Message>,
    call: ObjectCall<'static>,
    finish: Finish<T>,
}

/// Makes a request's result from its bytes.
type Finish<T> = fn(&ObjectCall<'_>, (Vec<ObjectBytes>, Status)) -> Result<(T, Status)>;

fn received<T: DeserializeOwned>(
    call: &ObjectCall<'_>,
    (bytes, status): (Vec<ObjectBytes>, Status),
) -> Result<(T, Status)> {
    Ok((call.decode(&unwrap(bytes), status.source)?, Status { count: 1, ..status }))
}

impl Messenger {
    /// Sends any value that serde can serialise. It needs the `serde` feature.
    ///
    /// The receiver names the same type. A borrowed form may go to an owned one, as `str` to `String`
    /// and `[T]` to `Vec<T>`.
    ///
    /// ```
    /// use std::collections::BTreeMap;
    ///
    /// reducible::threads(2, |world| {
    ///     let boundaries = BTreeMap::from([("inlet".to_string(), vec![3, 4])]);
    ///     if world.rank() == 0 {
    ///         world.send_object(&boundaries, 1, 0)?;
    ///     } else {
    ///         let (received, _status) = world.recv_object::<BTreeMap<String, Vec<i32>>>(0, 0)?;
    ///         assert_eq!(received, boundaries);
    ///     }
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument), with nothing sent, if there is no such rank, if
    /// serialising fails, or if the value holds `Some(None)` or `Some(())`, which the encoding can't tell
    /// from `None`.
    #[track_caller]
    pub fn send_object<T: Serialize + ?Sized>(
        &self,
        value: &T,
        to: impl Into<Destination>,
        tag: Tag,
    ) -> Result<()> {
        let (object, call) = ObjectCall::of::<T>("send_object");
        let bytes = object.encode(value)?;
        self.send_erased(&call, Slice::new(&bytes).into(), to.into(), tag, Mode::Standard)
    }

    /// The nonblocking form of [`send_object`](Self::send_object). The value is free again at once.
    #[track_caller]
    pub fn isend_object<T: Serialize + ?Sized>(
        &self,
        value: &T,
        to: impl Into<Destination>,
        tag: Tag,
    ) -> Result<ObjectRequest<()>> {
        let (object, call) = ObjectCall::of::<T>("isend_object");
        let request =
            self.defer_send(&call, object.encode(value)?, to.into(), tag, Mode::Standard)?;
        Ok(ObjectRequest { request, call: object, finish: |_, (_, status)| Ok(((), status)) })
    }

    /// Receives what [`send_object`](Self::send_object) sent, of any length.
    ///
    /// # Errors
    ///
    /// [`WrongMessage`](crate::Error::WrongMessage), which names both calls, if the message is of another
    /// type or can't be deserialised. The message is then dropped, and the job can go on. The null rank
    /// has no object to give, which is the same error.
    #[track_caller]
    pub fn recv_object<T: DeserializeOwned>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<(T, Status)> {
        let (object, call) = ObjectCall::of::<T>("recv_object");
        received(&object, self.recv_vec_as(&call, from.into(), tag.into())?)
    }

    /// The nonblocking form of [`recv_object`](Self::recv_object). It needs no length either.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let (rank, size) = (world.rank(), world.size());
    ///     let receive = world.irecv_object::<String>((rank + size - 1) % size, 0)?;
    ///     world.send_object(&"ha".repeat((rank + 1) % size), (rank + 1) % size, 0)?;
    ///     assert_eq!(receive.wait()?, "ha".repeat(rank));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn irecv_object<T: DeserializeOwned>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<TagPattern>,
    ) -> Result<ObjectRequest<T>> {
        let (object, call) = ObjectCall::of::<T>("irecv_object");
        let request = self.irecv_vec_as(&call, from.into(), tag.into())?;
        Ok(ObjectRequest { request, call: object, finish: received })
    }
}

impl<T> ObjectRequest<T> {
    /// Blocks until the call has finished. A receive's object is deserialised here, on the caller's thread.
    pub fn wait(self) -> Result<T> {
        Ok(self.wait_with_status()?.0)
    }

    /// As [`wait`](Self::wait), with the status of a receive.
    pub fn wait_with_status(self) -> Result<(T, Status)> {
        (self.finish)(&self.call, self.request.wait_with_status()?)
    }

    /// As [`Request::test`].
    pub fn test(&self) -> Result<bool> {
        self.request.test()
    }

    /// Cancels the call unless it has matched. Gives its result if it was too late.
    pub fn cancel(self) -> Result<Option<(T, Status)>> {
        let Cancellation::Completed(bytes, status) = self.request.cancel()? else {
            return Ok(None);
        };
        (self.finish)(&self.call, (bytes, status)).map(Some)
    }
}

impl<T> Wait for ObjectRequest<T> {
    type Output = T;

    ask_field!(request);

    fn wait(self) -> Result<T> {
        self.wait()
    }
}

impl<T> Future for ObjectRequest<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let outcome = self.request.poll_with_status(context);
        outcome.map(|outcome| Ok((self.finish)(&self.call, outcome?)?.0))
    }
}

impl<T> std::fmt::Debug for ObjectRequest<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ObjectRequest({})", self.call)
    }
}
