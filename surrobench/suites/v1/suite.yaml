# Version 1 of the suite. It was fixed before any method ran on it, and nothing under `study` or `families` may
# change. A problem's entry is that of a study file, with `real` for measured, trained or simulated data, and `lite`.
study:
  protocol: fast
  seeds: 15
  initial: 10
  budget: 80
  batch: 5
  loop: {held_out: 0, clock: rounds}

families:
  synthetic:
    - {label: hartmann6, type: hartmann6, lite: true}
    - {label: rosenbrock10, type: bbob, function: 8, dim: 10}
    - {label: rastrigin10, type: bbob, function: 15, dim: 10}
    - {label: gallagher5, type: bbob, function: 21, dim: 5}
  high-dimensional:
    - {label: rover60, type: rover, initial: 30, budget: 150, batch: 10, lite: true}
    - {label: nn_draw100, type: nn_draw, dim: 100, initial: 30, budget: 150, batch: 10, lite: true}
    - {label: lasso100, type: lasso, dim: 100, initial: 30, budget: 150, batch: 10}
    - {label: hopper33, type: mujoco, robot: hopper, initial: 30, budget: 150, batch: 10, real: true}
  tuning:
    - {label: protein, type: hpolib, dataset: protein, real: true}
    - {label: slice, type: hpolib, dataset: slice, real: true}
    - {label: kc1, type: hpobench, dataset: kc1, real: true}
    - {label: vehicle, type: hpobench, dataset: vehicle, real: true}
  laboratory:
    - {label: direct_arylation, type: direct_arylation, budget: 60, real: true}
    - {label: buchwald_hartwig, type: buchwald_hartwig, budget: 60, real: true}
    - {label: crossed_barrel, type: crossed_barrel, budget: 60, real: true}
    - {label: oer_3496, type: oer_3496, budget: 60, real: true}
  molecules and sequences:
    - {label: photoswitch, type: photoswitch, budget: 40, real: true}
    - {label: esol, type: esol, molecule_features: descriptors, budget: 40, real: true}
    - {label: gb1, type: gb1, initial: 20, budget: 100, real: true}
    - {label: tfbind8, type: tfbind8, initial: 20, budget: 100, real: true}
  discrete and architectures:
    - {label: pest_control, type: pest_control, shift: 0, initial: 20, budget: 100, lite: true}
    - {label: labs50, type: labs, initial: 20, budget: 100, lite: true}
    - {label: nb201, type: nb201, dataset: imagenet16, budget: 60, real: true}
    - {label: nas_bench_macro, type: nas_bench_macro, budget: 60, real: true}
  several outputs:
    - {label: branin_currin, type: branin_currin, budget: 50, lite: true}
    - {label: vehicle_safety, type: vehicle_safety, budget: 50, lite: true}
    - {label: redoxmers, type: redoxmers, budget: 50, real: true}
    - {label: dye_lasers, type: dye_lasers, budget: 50, real: true}
  constrained:
    - {label: gramacy, type: gramacy, budget: 50, lite: true}
    - {label: pressure_vessel, type: pressure_vessel, budget: 50, lite: true}
    - {label: welded_beam, type: welded_beam, budget: 50, lite: true}
    - {label: speed_reducer, type: speed_reducer, budget: 50}

# The methods whose results are shipped. Each runs wherever it can, or else only where it differs from `gp`.
references:
  random: {type: random}
  sobol: {type: sobol}
  evolution: {type: evolution}
  gp: {type: gp}
  ibnn: {type: ibnn}
  dkl: {type: dkl}
  hmc: {type: hmc}
  ensemble: {type: ensemble}
  sghmc: {type: sghmc}
  lla: {type: lla}
  vbll: {type: vbll}
  gp_trust_region: {type: gp, loop: {trust_region: true}}
  tpe: {type: tpe}
  cma_es: {type: cma_es}
  nsga2: {type: nsga2, only: [branin_currin, vehicle_safety, redoxmers, dye_lasers]}
  heat:
    type: heat
    only: [protein, slice, direct_arylation, buchwald_hartwig, gb1, tfbind8, pest_control, labs50,
           nas_bench_macro, redoxmers, dye_lasers]
  tanimoto: {type: tanimoto, only: [photoswitch]}
  multitask_gp:
    type: multitask_gp
    only: [branin_currin, vehicle_safety, redoxmers, dye_lasers, gramacy, pressure_vessel, welded_beam,
           speed_reducer]
  linear: {type: linear}
  forest: {type: forest}
  wl: {type: wl}
  hwl: {type: hwl}
  nasbot: {type: nasbot}
  gnn: {type: gnn}
  optuna_gp: {type: optuna_gp}
  smac: {type: smac}
  saas: {type: saas}
  botorch: {type: botorch}
