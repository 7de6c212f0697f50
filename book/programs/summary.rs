use reducible::{Fieldwise, Quad, Reducible};

#[derive(Clone, Copy, Debug, Reducible)]
struct Summary {
    #[reduce(sum)]
    count: u64,
    #[reduce(sum)]
    total: Quad,
    #[reduce(max)]
    largest: f64,
}

fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        // In `f64`, rank 0's huge reading would swallow all the others.
        let reading = if world.rank() == 0 { 1e20 } else { 1.0 };
        let mine = Summary { count: 1, total: Quad::from(reading), largest: reading };

        let all = world.allreduce_one(mine, Fieldwise)?;

        assert_eq!(all.total - Quad::from(all.largest), Quad::from(all.count - 1));
        if world.rank() == 0 {
            println!("{all:?}");
        }
        Ok(())
    })
}
