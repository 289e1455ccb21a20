; says: (define-fun f ((s String)) String (int.to.str (+ -2 (str.to.int s))))
(synth-fun f ((s String)) String ((N Int ((+ -2 (str.to.int s)))) (Start String ((int.to.str N)))))
(constraint (= (f "12") "10"))
(check-synth)
