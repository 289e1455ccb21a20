; Lines that end in CR alone, the comments too.(synth-fun f ((n Int)) Int ((N Int)) ((N Int (n 1 (+ N N)))))(constraint (= (f 1) 3))(constraint (= (f 5) 7))(check-synth)
; says: (define-fun f
