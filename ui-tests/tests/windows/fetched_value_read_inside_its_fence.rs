fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        let mut fetched = [0.0];
        window.fence(|epoch| {
            epoch.get(&mut fetched, 0, 0)?;
            epoch.put(&fetched, 0, 0)
        })
    })
}
