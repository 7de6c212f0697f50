//! The one error type of the crate.

use std::any::Any;
use std::fmt;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It prints as a plain message, also when `main` returns it.
///
/// The first three variants usually come from a call's own checks. The program may then handle the
/// error and go on. The others mean that the job has failed, and every later call on every rank
/// fails too. A rank also fails the job by returning any error from its closure.
///
/// ```
/// use reducible::Error;
///
/// reducible::threads(2, |world| {
///     let outcome = world.send(&[1.0], world.size(), 0); // There is no such rank.
///     assert!(matches!(outcome, Err(Error::InvalidArgument(_))));
///     world.barrier()?; // The job goes on.
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
#[non_exhaustive]
pub enum Error {
    /// A wrong length, rank, offset or setting. Nothing was sent or written.
    InvalidArgument(Report),
    /// A message was longer than the buffer, or of another type. The buffer is untouched.
    WrongMessage(Report),
    /// A size overflows, can't be allocated, or is past a stated limit.
    Limit(Report),
    /// Ranks disagree about a collective call.
    Mismatch(Report),
    /// Every rank is blocked, waiting for another. The report says where.
    Deadlock(Report),
    /// The job ended with a message that was never received, or with a call on a star forest that
    /// was begun and never ended.
    Unfinished(Report),
    /// A rank panicked.
    Panicked(Report),
    /// Another rank failed. The report gives its cause.
    PeerFailed(Report),
    /// The job could not start, or its transport broke.
    Transport(Report),
    /// The program's own error, from [`user`](Self::user) or from `?` on a string, an I/O error or
    /// a parse error.
    User(Box<dyn std::error::Error + Send + Sync>),
}

/// The message of an [`Error`].
pub struct Report(Box<Details>);

struct Details {
    message: String,
    buffers: Vec<Box<dyn Any + Send + Sync>>,
}

impl Error {
    /// Wraps the program's own error, or a message, so that a rank's closure can return it.
    ///
    /// ```
    /// use reducible::Error;
    ///
    /// let outcome = reducible::threads(2, |world| match world.rank() {
    ///     0 => Err(Error::user("the mesh is empty")),
    ///     _ => world.barrier(), // This fails with `PeerFailed`.
    /// });
    /// assert_eq!(outcome.unwrap_err().to_string(), "the mesh is empty");
    /// ```
    pub fn user(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::User(error.into())
    }

    /// Takes back a buffer that was moved into a call which then failed. It returns `None` if the
    /// error holds no buffer of type `B`. If it holds two, the send buffer comes first.
    ///
    /// ```
    /// reducible::threads(1, |world| {
    ///     let mut error = world.isend(vec![1.5, 2.5], 99, 0).unwrap_err();
    ///     assert_eq!(error.take_buffer::<Vec<f64>>(), Some(vec![1.5, 2.5]));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    pub fn take_buffer<B: 'static>(&mut self) -> Option<B> {
        let buffers = self.buffers_mut()?;
        let buffer = buffers.remove(buffers.iter().position(|buffer| buffer.is::<B>())?);
        buffer.downcast().ok().map(|buffer| *buffer)
    }

    /// The first of some errors, if there is one. The others' messages and buffers follow its own.
    pub(crate) fn first_of(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        /// How many further messages are shown.
        const SHOWN: usize = 3;
        let mut errors = errors.into_iter();
        let Some(mut first) = errors.next() else { return Ok(()) };
        let (own, mut others) = (first.to_string(), 0);
        for mut error in errors {
            let (text, reported!(report)) = (error.to_string(), &mut first) else { continue };
            error.buffers_mut().into_iter().for_each(|buffers| report.0.buffers.append(buffers));
            others += usize::from(text != own);
            if text != own && others <= SHOWN {
                report.0.message += &format!("\nalso: {text}");
            }
        }
        if let (more @ 1.., reported!(report)) = (others.saturating_sub(SHOWN), &mut first) {
            report.0.message += &format!("\nand {more} more errors");
        }
        Err(first)
    }

    pub(crate) fn buffers_mut(&mut self) -> Option<&mut Vec<Box<dyn Any + Send + Sync>>> {
        match self {
            reported!(report) => Some(&mut report.0.buffers),
            Self::User(_) => None,
        }
    }
}

/// A pattern for every variant that holds a [`Report`].
macro_rules! reported {
    ($report:ident) => {
        Error::InvalidArgument($report)
            | Error::WrongMessage($report)
            | Error::Limit($report)
            | Error::Mismatch($report)
            | Error::Deadlock($report)
            | Error::Unfinished($report)
            | Error::Panicked($report)
            | Error::PeerFailed($report)
            | Error::Transport($report)
    };
}
use reported;

/// Makes an error of one kind from a format string: `error!(Limit, "{bytes} bytes")`.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::$kind($crate::Report::new(format_args!($($message)*)))
    };
}
pub(crate) use error;

impl Report {
    #[cold]
    pub(crate) fn new(message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { message: message.to_string(), buffers: Vec::new() }))
    }

    /// The message.
    pub fn as_str(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            reported!(report) => f.write_str(report.as_str()),
            Self::User(error) => write!(f, "{error}"),
        }
    }
}

// `main` prints its error with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::User(error) => error.source(),
            _ => None,
        }
    }
}

macro_rules! user_errors {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::user(error)
            }
        }
    )*};
}

user_errors!(
    Box<dyn std::error::Error + Send + Sync>,
    String,
    &str,
    std::io::Error,
    fmt::Error,
    std::num::ParseIntError,
    std::num::ParseFloatError,
    std::num::TryFromIntError,
    crate::ParseQuadError
);
