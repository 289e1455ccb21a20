; expect: error 3
; says: needs the flag `--oracles`
(declare-oracle-fun o (Int) Int ask)
(check-synth)
