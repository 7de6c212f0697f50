//! Runs the cases.

use reducible::{Comm, Job, Result};

pub type Case = fn(&Comm) -> Result<()>;

/// Declares the modules of the suite.
macro_rules! suite {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// `CASES` in the environment keeps only the cases whose path contains it.
        #[test]
        fn as_launched() {
            let wanted = std::env::var("CASES").unwrap_or_default();
            let cases = [$($module::CASES),*].concat().into_iter().filter(|(name, _)| name.contains(&wanted));
            let cases: Vec<_> = cases.collect();
            assert!(!cases.is_empty(), "no case is named like {wanted:?}");
            reducible::run(|world| {
                cases.iter().try_for_each(|(_, case)| case(world).and_then(|()| world.barrier()))
            })
            .unwrap();
        }
    };
}

/// Lists a module's cases, and makes a test of each.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub const CASES: &[(&str, $crate::harness::Case)] = &[$((concat!(module_path!(), "::", stringify!($case)), $case)),*];

        mod on_threads {$(
            #[test]
            fn $case() {
                $crate::harness::on_threads(super::$case);
            }
        )*}
    };
}

/// Runs a case on 1 to 17 ranks. Each count gets the default mode, and one of the others in turn; with
/// `EVERY_MODE=1`, all of them.
pub fn on_threads(case: Case) {
    let every_mode = std::env::var_os("EVERY_MODE").is_some();
    for ranks in 1..=17 {
        let others = [
            Job::new().synchronous_sends(),
            Job::new().shuffled(ranks as u64),
            Job::new().as_if_on_own_cores(),
        ];
        let others = others
            .into_iter()
            .enumerate()
            .filter(|(mode, _)| every_mode || ranks <= 4 || ranks % 3 == *mode);
        for job in others.map(|(_, job)| job).chain([Job::new()]) {
            if let Err(error) = job.threads(ranks, case) {
                panic!("on {ranks} ranks, in {job:?}: {error}");
            }
        }
    }
}
