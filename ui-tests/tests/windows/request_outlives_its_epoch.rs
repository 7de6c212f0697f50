fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        let request = window.lock_all(|epoch| epoch.rget([0.0], 0, 0))?;
        request.wait().map(drop)
    })
}
