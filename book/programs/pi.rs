use reducible::Sum;

fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        // The area under 4 / (1 + x²) from 0 to 1 is π. This rank takes every `size`th strip.
        let strips = 1_000_000;
        let width = 1.0 / strips as f64;
        let mine: f64 = (world.rank()..strips)
            .step_by(world.size())
            .map(|strip| (strip as f64 + 0.5) * width)
            .map(|x| 4.0 / (1.0 + x * x) * width)
            .sum();

        let pi = world.allreduce_one(mine, Sum)?;

        assert!((pi - std::f64::consts::PI).abs() < 1e-9);
        if world.rank() == 0 {
            println!("{} ranks make it {pi}", world.size());
        }
        Ok(())
    })
}
