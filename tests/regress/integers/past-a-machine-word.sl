(synth-fun f ((a Int)) Int ((N Int)) ((N Int (a 1 (+ N N) (* N N)))))
(constraint (= (f 4294967296) 79228162514264337593543950337))
(constraint (= (f 2) 9))
(check-synth)
